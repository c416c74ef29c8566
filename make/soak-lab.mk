SOAK_SEED ?= 1
SOAK_FAULTS ?= 200

.PHONY: soak-lab
soak-lab: tools ## Repair 200 random faults in the lab, under the witness (Linux, root; 20 minutes)
	go test -tags soak -count=1 -timeout 2h -v ./test/soak -seed $(SOAK_SEED) -faults $(SOAK_FAULTS)
