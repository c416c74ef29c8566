# A cache that checkouts share reports findings under the paths of whichever ran first.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/golangci-cache

.PHONY: check

check: tools check-workflows ## Run go vet and golangci-lint on all code, tests included, and actionlint
	go vet -tags lab,matrix,soak,dist ./...
	$(TOOLS_BIN)/golangci-lint run
