//go:build lab

package incident_test

import (
	"testing"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/incident"
	"unmoor.io/unmoor/lab/labtest"
)

func TestDiagnoseNamesEachIncident(t *testing.T) {
	l := labtest.Start(t, lab.Options{})
	tests := map[string]func(*testing.T){"mistakes": func(t *testing.T) { diagnoseMistakes(t, l) }}
	for _, i := range incident.All() {
		tests[i.Name] = func(t *testing.T) {
			s, staged := l.Stage(t, i.Name)
			s.Must(staged.WaitDue(t.Context()))
			expect(t, "without the provider", staged, s.Diagnose())
			s.Connect()
			expect(t, "with the provider", staged, s.Diagnose())
		}
	}
	labtest.Together(t, tests)
}

func expect(t *testing.T, when string, staged *incident.Staged, report v1alpha1.Report) {
	t.Helper()
	if len(report.Findings) != 1 {
		t.Errorf("%s: want one finding, got %+v", when, report.Findings)
		return
	}
	found := report.Findings[0]
	t.Logf("%s: %s (%s): %s", when, found.Cause, found.Confidence, found.Summary)
	if claim := staged.Namespace + "/" + staged.Volume.Claim; found.Cause != staged.Incident.Cause || found.Claim != claim {
		t.Errorf("%s: want %s on %s, got %+v", when, staged.Incident.Cause, claim, found)
	}
	if staged.Holder != nil && found.HolderNode != staged.Holder.Name {
		t.Errorf("%s: want holder %s, got %q", when, staged.Holder.Name, found.HolderNode)
	}
}
