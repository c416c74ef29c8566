package manifest_test

import (
	"errors"
	"testing"

	"unmoor.io/unmoor/internal/source/manifest"
)

func TestErrorEscapesControlsAndKeepsItsLastQuote(t *testing.T) {
	err := &manifest.Error{File: "a\x1b.yaml", Line: 3, Err: errors.New(`no "kind"`)}
	if want := `a\x1b.yaml:3: no \"kind\"`; err.Error() != want {
		t.Errorf("got %s, want %s", err, want)
	}
}
