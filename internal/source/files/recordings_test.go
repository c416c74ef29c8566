package files_test

import (
	"path/filepath"
	"strings"
	"testing"

	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/files"
)

const cases = "../../../testdata/cases"

func read(t *testing.T, paths ...string) *snapshot.Snapshot {
	t.Helper()
	s, err := files.Read(t.Context(), paths, nil, files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func readText(t *testing.T, text string) *snapshot.Snapshot {
	t.Helper()
	s, err := files.Read(t.Context(), []string{"-"}, strings.NewReader(text), files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func recordings(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(cases, "*", pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	return paths
}

func TestRecordingsCoverEveryNamespace(t *testing.T) {
	for _, path := range recordings(t, "cluster*") {
		s := read(t, path)
		if s.Pods.Len() == 0 || s.Nodes.Len() == 0 || s.At.IsZero() {
			t.Errorf("%s: %d pods and %d nodes at %v", path, s.Pods.Len(), s.Nodes.Len(), s.At)
		}
		for kind, reading := range s.Coverage {
			if !reading.Everywhere {
				t.Errorf("%s: %s: %+v", path, kind, reading)
			}
		}
	}
}
