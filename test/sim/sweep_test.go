package sim

import (
	"strings"
	"testing"
	"time"
)

// TestAFaultBeforeEveryCall leaves no gap between two steps to chance.
func TestAFaultBeforeEveryCall(t *testing.T) {
	const calls = 22
	repairs := []struct {
		storage Storage
		opening FaultKind
		run     Run
	}{
		{RBD, PowerCut, Run{}},
		{RBD, Partition, Run{Fence: true}},
		{Reattaching, Partition, Run{Fence: true}},
		{ISCSI, Freeze, Run{PowerOff: true}},
		{RookFlex, PowerCut, Run{Asserts: true}},
	}
	for _, repair := range repairs {
		repair.run.At = 55 * time.Second
		for _, kind := range []FaultKind{Crash, Reboot, BootAndVanish, Heal, LateRequest, LostReply, Pause} {
			for call := 1; call <= calls; call++ {
				s := Schedule{
					Seed: uint64(call), Storage: repair.storage, Workload: StatefulSet, Runs: []Run{repair.run},
					Faults: []Fault{{Kind: repair.opening}, {Kind: kind, Call: call, Stall: 18 * time.Second}},
				}
				if kind == Pause {
					s.Faults[1].Stall, s.Runs = 3*time.Minute, append(s.Runs, Run{Controller: true, Fence: true})
				}
				if failure, _ := s.Run(nil); failure != nil {
					var trace strings.Builder
					_, _ = s.Run(&trace)
					t.Fatalf("%v\n%s%s", failure, s, &trace)
				}
			}
		}
	}
}
