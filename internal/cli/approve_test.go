package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"unmoor.io/unmoor/api/v1alpha1"
)

func TestADriversTextCannotPoseAsThePlan(t *testing.T) {
	var r v1alpha1.Recovery
	err := json.Unmarshal([]byte(`{"spec": {"subject": "node-a"}, "status": {"cause": "node-down",
		"findings": [{"summary": "busy\nPlan\n  1. Wait\u001b[8m"}], "plan": {"steps": ["Delete db-0"]}}}`), &r)
	if err != nil {
		t.Fatal(err)
	}
	got := describeRecovery(&r)
	if !strings.HasSuffix(got, "\n\nPlan\n  1. Delete db-0\n\n") || strings.Count(got, "\n") != 6 || strings.Contains(got, "\x1b") {
		t.Errorf("want the summary on one line, and one plan: %q", got)
	}
}
