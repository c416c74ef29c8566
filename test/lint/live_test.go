//go:build lab

package lint

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/lint/linttest"
	"unmoor.io/unmoor/lab/labtest"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/tools"
)

// testLive lints a cluster, and runs the commands that lint prints.
func testLive(t *testing.T, l *labtest.Lab) {
	s := l.Scenario(t, scenario.Options{Nodes: 3})
	ctx := t.Context()
	// Other tests' nodes and objects come and go.
	ours := func(args ...string) []v1alpha1.Finding {
		return slices.DeleteFunc(unmoorLint(t, s, args...).Findings, func(f v1alpha1.Finding) bool { return !strings.Contains(f.Object, "/"+s.Name) })
	}
	expect := func(want string, findings []v1alpha1.Finding) {
		t.Helper()
		if got := linttest.Verdict(findings); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	s.MustRun(scenario.Workload{})
	expect("", ours("-n", s.Namespace))

	_, err := s.Deploy(ctx, scenario.Workload{Kind: scenario.Deployment, Name: "app"})
	must(t, err)
	s.MustVolume(scenario.VolumeOptions{Claim: "orphan", Edit: func(pv *corev1.PersistentVolume) { pv.Spec.CSI.Driver = "gone.example.com" }})
	s.MustVolume(scenario.VolumeOptions{Claim: "far", Zones: s.Options.Platform.Zones[1:2]})
	must(t, s.TaintOutOfService(ctx, s.Nodes[2]))
	findings := ours("-A")
	expect("attacher-missing rollout-deadlock stale-out-of-service wrong-zone", findings)

	for _, f := range findings {
		for _, command := range f.Remedy.Commands {
			shell := exec.CommandContext(ctx, "/bin/sh", "-c", command)
			shell.Env = slices.Concat(s.Env, []string{"PATH=" + filepath.Dir(tools.Must(t, "kubectl"))})
			if out, err := shell.CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", command, err, out)
			}
		}
	}
	expect("attacher-missing wrong-zone", ours("-n", s.Namespace))

	_, err = l.Kubectl(ctx, "create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer", "--namespace", s.Namespace)
	must(t, err)
	viewer, err := l.User("viewer")
	must(t, err)
	report := unmoorLint(t, s, "-n", s.Namespace, "--kubeconfig", viewer.Kubeconfig)
	if len(report.Findings) > 0 || !slices.Contains(report.Missing, "persistentvolumes") || !slices.Contains(report.Missing, "nodes") {
		t.Errorf("one who sees only a namespace gets %+v", report)
	}
}
