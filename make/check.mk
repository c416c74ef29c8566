.PHONY: check

check: tools ## Run go vet and golangci-lint on all code, tests included
	go vet -tags lab ./...
	$(TOOLS_BIN)/golangci-lint run
