# Static binaries everywhere, so tests, the lab and releases share one build cache.
export CGO_ENABLED := 0

# Go's own stamp is missing wherever -buildvcs is off.
STAMP = -X unmoor.io/unmoor/internal/cli.commit=$(shell git describe --always --abbrev=40 --dirty --exclude='*' 2>/dev/null)

.DEFAULT_GOAL := help
include $(sort $(wildcard make/*.mk))

.PHONY: help build test
help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/unmoor
	go build -ldflags='$(STAMP)' -o bin/unmoor ./cmd/unmoor

# make check runs go vet. Here it would go through every dependency a second time.
test: ## Run the tests that need only Go
	go test -vet=off ./...
