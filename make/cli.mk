.PHONY: demos bench-live

demos: build ## Refresh the recordings that unmoor demo embeds
	for demo in internal/cli/demos/*.json.gz; do \
		bin/unmoor capture -f testdata/cases/$$(basename $$demo .json.gz)/cluster.yaml -o $$demo --force || exit; \
	done

bench: bench-live

bench-live: build tools ## Time diagnose -A beside kubectl get on a real API server (Linux, root)
	go run ./bench/live -unmoor bin/unmoor -runs $(BENCH_RUNS)
