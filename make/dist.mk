export PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# The URL that the archives will be published under. Only the krew manifest uses it.
DOWNLOAD_BASE ?=
BINDIR ?= $(or $(shell go env GOBIN),$(shell go env GOPATH)/bin)

.PHONY: install uninstall dist dist-test check-workflows bench-startup

install: ## Build unmoor into BINDIR, as a command and as a kubectl plugin
	go build -ldflags='-s -w $(STAMP)' -o "$(BINDIR)/unmoor" ./cmd/unmoor
	ln -sf unmoor "$(BINDIR)/kubectl-unmoor"
	ln -sf unmoor "$(BINDIR)/kubectl_complete-unmoor"

uninstall: ## Remove those from BINDIR
	rm -f "$(BINDIR)/unmoor" "$(BINDIR)/kubectl-unmoor" "$(BINDIR)/kubectl_complete-unmoor"

dist: ## Build a release into dist/: archives for PLATFORMS, checksums, krew manifest, chart, image
	rm -rf dist
	go run ./release -o dist -platforms "$(PLATFORMS)" -download-base "$(DOWNLOAD_BASE)"

dist-test: tools ## Build the last commit's release twice, compare, install and run it (Linux)
	go test -tags dist -count=1 -timeout 2h -v -run '^TestRelease$$' ./release

check-workflows: tools ## Run actionlint on the GitHub Actions workflows
	$(TOOLS_BIN)/actionlint .github/workflows/*.yml

bench: bench-startup

bench-startup: tools ## Time unmoor version beside kubectl version --client
	go build -ldflags='-s -w' -o bin/stripped/unmoor ./cmd/unmoor
	go run ./bench/startup -unmoor bin/stripped/unmoor -kubectl $(TOOLS_BIN)/kubectl
