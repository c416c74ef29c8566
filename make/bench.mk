# Other files add a benchmark with a line such as "bench: bench-live".
BENCH_SIZES ?= tenth,full
BENCH_RUNS ?= 3

.PHONY: bench bench-files
bench: bench-files ## Run every benchmark beside its baseline

bench-files: build ## Time diagnose -f beside jq; BENCH_SIZES=tenth is quick
	go run ./bench/files -unmoor bin/unmoor -dir bin/bench -sizes $(BENCH_SIZES) -runs $(BENCH_RUNS)
