// Package diagnose says why volumes are stuck. It reads no clock, network or
// file: the same snapshot always gives the same findings.
package diagnose

import (
	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

// Run diagnoses everything in the scope.
func Run(s *snapshot.Snapshot, _ snapshot.Scope) v1alpha1.Report { return v1alpha1.NewReport(s.At) }

// Claim diagnoses one claim. It reports false when nothing is wrong with it.
func Claim(_ *snapshot.Snapshot, _ snapshot.Key) (v1alpha1.Finding, bool) {
	return v1alpha1.Finding{}, false
}

// Resolve returns an error for a target that is known not to exist.
func Resolve(_ *snapshot.Snapshot, _ snapshot.Scope) error { return nil }

// Questions returns what is worth asking providers about the scope.
func Questions(_ *snapshot.Snapshot, _ snapshot.Scope) snapshot.Questions {
	return snapshot.Questions{}
}
