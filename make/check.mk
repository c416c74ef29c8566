.PHONY: check

check: tools check-workflows ## Run go vet and golangci-lint on all code, tests included, and actionlint
	go vet -tags lab,matrix,soak,dist ./...
	$(TOOLS_BIN)/golangci-lint run
