# The minor version of Kubernetes that the lab runs.
export KUBERNETES ?= 1.34
# The pinned programs: kubectl, etcd, helm, golangci-lint, actionlint, promtool, moto_server.
TOOLS_BIN := $(shell lab/tools/install.sh --dir)/bin

.PHONY: tools lab-test

tools: ## Install the pinned programs that the lab and the checks run
	@lab/tools/install.sh 1.29 $(KUBERNETES)

LAB_PACKAGES = $(sort $(dir $(shell grep -rlE '^//go:build (.* )?lab( |$$)' --include='*_test.go' .)))

lab-test: tools ## Run the tests that need the lab (Linux, root)
	go test -tags lab -count=1 -timeout 30m -parallel 16 $(LAB_PACKAGES)
