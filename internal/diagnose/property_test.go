package diagnose_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/snapshot"
)

// Any part of a recording, at any time and with any answers, gives whole findings,
// one for each claim, and the same ones twice.
func TestPartialRecordingsGiveSoundReports(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		whole := load(t, r.input, nil)
		random := rand.New(rand.NewPCG(1, 2))
		for range 40 {
			s := damaged(whole, random)
			report := diagnose.Run(s, snapshot.Scope{})
			claims := map[string]bool{}
			for _, f := range report.Findings {
				checkComplete(t, s, f)
				if f.Claim != "" && claims[f.Claim] {
					t.Fatalf("two findings for %s", f.Claim)
				}
				claims[f.Claim] = true
			}
			if diff := cmp.Diff(report, diagnose.Run(s, snapshot.Scope{})); diff != "" {
				t.Fatalf("a second run differs:\n%s", diff)
			}
		}
	})
}

func damaged(whole *snapshot.Snapshot, random *rand.Rand) *snapshot.Snapshot {
	s := without(whole, "")
	for _, kind := range slices.Sorted(maps.Keys(whole.Coverage)) {
		if random.IntN(4) == 0 {
			s = without(s, kind)
		} else if random.IntN(6) == 0 { // The kind was read, and is empty.
			s = without(s, kind)
			s.Coverage[kind] = snapshot.Reading{Everywhere: true}
		}
	}
	s.At = s.At.Add(time.Duration(random.IntN(4)-1) * 2 * time.Minute)
	s.Disks, s.Machines = map[string]snapshot.DiskFact{}, map[string]snapshot.MachineFact{}
	questions := diagnose.Questions(s, snapshot.Scope{})
	for _, disk := range questions.Disks {
		s.Disks[disk.Key()] = []snapshot.DiskFact{
			{}, {Answer: snapshot.Answer{Trouble: snapshot.NotFound}}, {Holders: []snapshot.Holder{{Machine: "node-a", State: snapshot.Attached}}},
		}[random.IntN(3)]
	}
	for _, machine := range questions.Machines {
		s.Machines[machine.Key()] = snapshot.MachineFact{Power: []snapshot.Power{"", snapshot.Running, snapshot.Off, snapshot.Replaced}[random.IntN(4)]}
	}
	return s
}
