package record

import (
	"encoding/json"
	"os"
	"testing"

	"unmoor.io/unmoor/api/v1alpha1"
)

// The file is frozen, and sets every field: each later release must read it whole, and honour its approval.
func TestAStoredRecovery(t *testing.T) {
	stored, err := os.ReadFile("testdata/recovery-v1alpha1.json")
	if err != nil {
		t.Fatal(err)
	}
	var r v1alpha1.Recovery
	if err := json.Unmarshal(stored, &r); err != nil {
		t.Fatal(err)
	}
	if again, err := json.MarshalIndent(r, "", "  "); err != nil || string(again)+"\n" != string(stored) {
		t.Errorf("written back as %s (%v)", again, err)
	}
	if preview := Approved(&r, r.Spec.Approval); preview == nil || preview.Steps[0].String() != r.Status.Plan.Steps[0] {
		t.Errorf("the approved plan is %+v", preview)
	}
}
