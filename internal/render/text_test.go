package render_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/render"
	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/files"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const cases = "../../testdata/cases"

func diagnosis(t *testing.T, name string) v1alpha1.Report {
	t.Helper()
	snap, err := files.Read(t.Context(), []string{filepath.Join(cases, name, "cluster.yaml")}, nil, files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return diagnose.Run(snap, snapshot.Scope{})
}

func rendered(t *testing.T, report v1alpha1.Report, o render.Options) string {
	t.Helper()
	var out strings.Builder
	if err := render.Report(&out, report, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// TestGolden renders saved reports, so that it changes with the layout and not with the diagnosis.
func TestGolden(t *testing.T) {
	for golden, o := range map[string]render.Options{
		"node-down.80.txt":   {Width: 80, Height: 40},
		"node-down.24.txt":   {Width: 100, Height: 24},
		"node-down.120.txt":  {Width: 120, Examined: "5 pods and 3 claims in namespace shop"},
		"node-down.wide.txt": {Format: render.Wide},
		"node-down.md":       {Format: render.Markdown},
		"handover.txt":       {},
	} {
		name, _, _ := strings.Cut(golden, ".")
		got, path := rendered(t, savedReport(t, name), o), filepath.Join("testdata", golden)
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got); -update rewrites it:\n%s", golden, diff)
		}
	}
}

func savedReport(t *testing.T, name string) (report v1alpha1.Report) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".json"))
	if err == nil {
		err = json.Unmarshal(data, &report)
	}
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestEveryRecordedIncidentFitsAScreen(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(cases, "*", "cluster.yaml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	command := regexp.MustCompile(`^ {12}\S`)
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		report := diagnosis(t, name)
		report.Findings = report.Findings[:min(len(report.Findings), 1)]
		lines := strings.Split(strings.TrimSpace(rendered(t, report, render.Options{Width: 80, Examined: "a recording"})), "\n")
		if len(lines) > 40 {
			t.Errorf("%s takes %d lines", name, len(lines))
		}
		for _, line := range lines {
			// Only commands and single words may run over.
			if len(line) >= 80 && !command.MatchString(line) && len(strings.Fields(line)) > 2 {
				t.Errorf("%s: not wrapped: %q", name, line)
			}
		}
	}
}

func TestFortyVolumesOnOneNodeAreOneIncident(t *testing.T) {
	report := savedReport(t, "node-down")
	finding := report.Findings[0]
	report.Findings = nil
	for i := range 40 {
		finding.Claim, finding.HolderPods = fmt.Sprintf("shop/data-%d", i), []string{fmt.Sprintf("shop/db-%d", i)}
		finding.Remedy.Commands = []string{"unmoor fix pvc/" + finding.Claim}
		report.Findings = append(report.Findings, finding)
	}
	text := rendered(t, report, render.Options{})
	if strings.Count(text, "STUCK") != 1 || !strings.Contains(text, "affects 40 claims") || strings.Count(text, "\n") > 40 {
		t.Errorf("not one incident on one screen:\n%s", text)
	}
	if wide := rendered(t, report, render.Options{Format: render.Wide}); strings.Count(wide, "unmoor fix pvc/") != 40 {
		t.Errorf("-o wide leaves commands out:\n%s", wide)
	}

	for i := range report.Findings {
		report.Findings[i].Culprit = fmt.Sprintf("node/n%d", i)
	}
	text = rendered(t, report, render.Options{})
	if !strings.HasPrefix(text, "40 incidents need attention.") || !strings.Contains(text, "20 more incidents not shown") {
		t.Errorf("forty nodes:\n%s", text)
	}
}

func TestColorAddsOnlyColor(t *testing.T) {
	report := savedReport(t, "node-down")
	colored := rendered(t, report, render.Options{Color: true})
	stripped := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored, "")
	if diff := cmp.Diff(rendered(t, report, render.Options{}), stripped); diff != "" || stripped == colored {
		t.Errorf("(-plain +colored):\n%s", diff)
	}
}
