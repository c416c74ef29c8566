package labtest

import (
	"testing"

	"unmoor.io/unmoor/lab/incident"
)

// Stage stages an incident for a test, under the witness as in [Lab.Scenario].
// Call WaitDue on it before expecting its cause.
func (l *Lab) Stage(t testing.TB, name string) (*Scenario, *incident.Staged) {
	t.Helper()
	staged, err := incident.Stage(t.Context(), l.Storage, name)
	if err != nil {
		t.Fatal(err)
	}
	return l.Adopt(t, staged.Scenario), staged
}
