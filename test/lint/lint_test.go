//go:build lab

package lint

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/labtest"
	"unmoor.io/unmoor/lab/tools"
)

const chart = "../../deploy/chart/unmoor"

func TestInACluster(t *testing.T) {
	t.Parallel()
	l := labtest.Start(t, lab.Options{})
	labtest.Together(t, map[string]func(*testing.T){
		"rollouts": func(t *testing.T) { testRollouts(t, l) },
		"live":     func(t *testing.T) { testLive(t, l) },
		"patches":  func(t *testing.T) { testPatches(t, l) },
		"policies": func(t *testing.T) { testPolicies(t, l) },
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func helm(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), tools.Must(t, "helm"), args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func unmoorLint(t *testing.T, s *labtest.Scenario, args ...string) v1alpha1.Report {
	t.Helper()
	result := s.Unmoor(append([]string{"lint", "-o", "json"}, args...)...)
	var report v1alpha1.Report
	must(t, json.Unmarshal([]byte(result.Stdout), &report))
	return report
}
