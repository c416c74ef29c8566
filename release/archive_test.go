package main

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// packed releases a stand-in for the program, which has that mode and age.
func packed(t *testing.T, mode fs.FileMode, age time.Duration, platforms ...platform) *release {
	r := &release{scratch: t.TempDir(), source: source{version: "1.2.3", committed: time.Date(2026, 1, 5, 10, 0, 0, 0, time.FixedZone("", int(age.Seconds())))}}
	r.committed = r.committed.Add(age)
	for _, p := range platforms {
		program := r.programPath(p)
		must(t, os.Mkdir(filepath.Dir(program), 0o700))
		must(t, os.WriteFile(program, []byte(p.String()), mode))
		must(t, os.Chtimes(program, time.Time{}, time.Now().Add(-age)))
		must(t, r.packProgram(p))
	}
	must(t, r.writeKrewManifest(platforms, "https://downloads.example/v1/"))
	must(t, r.writeChecksums())
	return r
}

func TestArchives(t *testing.T) {
	t.Chdir("..")
	platforms := []platform{{"linux", "arm64"}, {"windows", "amd64"}}
	r := packed(t, 0o700, 0, platforms...)
	sums := readFile(t, r.path("checksums.txt"))
	if other := readFile(t, packed(t, 0o666, time.Hour, platforms...).path("checksums.txt")); other != sums {
		t.Errorf("another mode, age and time zone changed\n%sinto\n%s", sums, other)
	}

	var krew struct {
		Spec struct {
			Platforms []struct{ URI, SHA256, Bin string }
		}
	}
	must(t, yaml.Unmarshal([]byte(readFile(t, r.path("unmoor.yaml"))), &krew))
	for i, name := range []string{"unmoor_1.2.3_linux_arm64.tar.gz", "unmoor_1.2.3_windows_amd64.zip"} {
		if got := krew.Spec.Platforms[i]; got.URI != "https://downloads.example/v1/"+name || !strings.Contains(sums, fmt.Sprintf("%s  %s\n", got.SHA256, name)) {
			t.Errorf("krew has %+v, and the checksums are\n%s", got, sums)
		}
	}

	archive, err := zip.OpenReader(r.path("unmoor_1.2.3_windows_amd64.zip"))
	must(t, err)
	defer archive.Close()
	if program, err := fs.ReadFile(archive, krew.Spec.Platforms[1].Bin); string(program) != "windows/amd64" {
		t.Errorf("the zip holds %q: %v", program, err)
	}
}
