package hetzner_test

import (
	"testing"

	"unmoor.io/unmoor/internal/provider/conformance"
	"unmoor.io/unmoor/internal/provider/hetzner"
	"unmoor.io/unmoor/internal/provider/hetzner/fake"
	"unmoor.io/unmoor/internal/snapshot"
)

func TestConformance(t *testing.T) {
	conformance.RunCloud(t, conformance.Cloud{
		New: hetzner.New, Fake: fake.New, Env: fake.Env,
		Driver: "csi.hetzner.cloud", Zone: "fsn1", MachineID: "1%06d", DiskID: "2%06d",
		ProviderID: "hcloud://%s", NodeID: "%s", Handle: "%s",
		OffWord:     "off",
		NotOffWords: []string{"initializing", "starting", "stopping", "deleting", "migrating", "rebuilding", "unknown"},
		Cutoff:      snapshot.HypervisorDetach, ViaDriver: true, ReportsFailure: true, ListsMachines: true,
	})
}
