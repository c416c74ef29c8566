.PHONY: bench-lint

bench: bench-lint

bin/kube-score:
	GOBIN="$(CURDIR)/bin" go install github.com/zegl/kube-score/cmd/kube-score@v1.20.0

bench-lint: build bin/kube-score ## Time lint beside kube-score on 10,000 manifests
	go run ./bench/lint -unmoor bin/unmoor -kube-score bin/kube-score -runs $(BENCH_RUNS)
