//go:build lab

package fix

import (
	"testing"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/plan"
	"unmoor.io/unmoor/lab/incident"
	"unmoor.io/unmoor/lab/labtest"
)

func incidentTests() map[string]test {
	tests := map[string]test{}
	for _, i := range incident.All() {
		tests[i.Name] = func(t *testing.T, l *labtest.Lab) {
			inner, staged := l.Stage(t, i.Name)
			s := scene{inner, t}
			s.Must(staged.WaitDue(t.Context()))
			s.Connect()
			repairIncident(s, staged)
		}
	}
	return tests
}

func repairIncident(s scene, staged *incident.Staged) {
	target := "pvc/" + staged.Volume.Claim
	switch staged.Incident.Name {
	case "ebs-wrong-zone":
		s.mustRefuse(plan.NeedsPerson, "zone", target)
		return
	case "do-driver-not-installed":
		s.mustRefuse(plan.NeedsPerson, string(v1alpha1.CauseAttacherMissing), target)
		return
	case "ceph-watcher":
		s.mustRefuse(plan.NoProof, "--fence", target)
		s.mustFix(staged.Workload, "", target, "--fence")
		s.mustBeHeld(staged.Holder)
		return
	case "packet-detach-refused":
		// The session outlasts fix's first attempts.
		ending := time.AfterFunc(20*time.Second, func() {
			if err := staged.EndSession(); err != nil {
				s.t.Error(err)
			}
		})
		defer ending.Stop()
	}
	s.mustFix(staged.Workload, "", target)
	if findings := s.Diagnose().Findings; len(findings) > 0 {
		s.t.Errorf("still wrong afterwards: %+v", findings)
	}
	s.mustBeClean()
}
