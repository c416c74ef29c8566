.PHONY: demos bench-live

demos: build ## Refresh the recordings that unmoor demo embeds
	for demo in internal/cli/demos/*.json.gz; do \
		bin/unmoor capture -f testdata/cases/$$(basename $$demo .json.gz)/cluster.yaml -o $$demo --force || exit; \
	done
