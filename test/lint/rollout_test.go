//go:build lab

package lint

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/labtest"
	"unmoor.io/unmoor/lab/scenario"
)

// testRollouts runs each sample that lint flags, as it is and as --fix leaves it.
func testRollouts(t *testing.T, l *labtest.Lab) {
	s := l.Scenario(t, scenario.Options{})
	samples, fixed := t.TempDir(), t.TempDir()
	for _, folder := range []string{samples, fixed} {
		must(t, os.CopyFS(folder, os.DirFS("../../testdata/manifests")))
	}
	s.Unmoor("lint", "--fix", "-f", fixed)
	tests := map[string]func(*testing.T){}
	for _, f := range unmoorLint(t, s, "-f", samples).Findings {
		if f.Cause != v1alpha1.CauseRolloutDeadlock || f.Outlook != v1alpha1.NeedsAction {
			continue
		}
		name := strings.TrimSuffix(filepath.Base(f.File), ".yaml")
		tests[name] = func(t *testing.T) {
			w := startUpdate(t, s, name, f.File)
			expectDeadlock(t, s, w)
			_, err := s.Client.AppsV1().Deployments(s.Namespace).Patch(t.Context(), name, types.MergePatchType, []byte(f.Patch), metav1.PatchOptions{})
			must(t, err)
			must(t, s.WaitRunning(t.Context(), w, s.Nodes[1]))
		}
		tests[name+" fixed"] = func(t *testing.T) {
			w := startUpdate(t, s, name+"-fixed", filepath.Join(fixed, name+".yaml"))
			must(t, s.WaitRunning(t.Context(), w, s.Nodes[1]))
		}
	}
	if len(tests) == 0 {
		t.Fatal("lint flagged no sample")
	}
	labtest.Together(t, tests)
}

// startUpdate keeps the file's access modes, replicas and strategy, but runs the
// witness's writer. Once that writes on the first node, an update moves it to the second.
func startUpdate(t *testing.T, s *labtest.Scenario, name, file string) scenario.Workload {
	ctx := t.Context()
	content, err := os.ReadFile(file)
	must(t, err)
	claimText, deploymentText, _ := bytes.Cut(content, []byte("\n---\n"))
	var claim corev1.PersistentVolumeClaim
	var deployment appsv1.Deployment
	must(t, yaml.UnmarshalStrict(claimText, &claim))
	must(t, yaml.UnmarshalStrict(deploymentText, &deployment))

	w := scenario.Workload{Kind: scenario.Deployment, Name: name, On: s.Nodes[0], Volumes: []scenario.Volume{{Claim: name}}}
	claim.Name, claim.Spec.StorageClassName = name, &s.Name
	deployment.Name, deployment.Spec.Template = name, s.PodTemplate(w)
	deployment.Spec.Selector.MatchLabels = deployment.Spec.Template.Labels
	_, err = s.Client.CoreV1().PersistentVolumeClaims(s.Namespace).Create(ctx, &claim, metav1.CreateOptions{})
	must(t, err)
	_, err = s.Client.AppsV1().Deployments(s.Namespace).Create(ctx, &deployment, metav1.CreateOptions{})
	must(t, err)
	w.Volumes[0], err = s.VolumeOf(ctx, name)
	must(t, err)
	must(t, s.WaitRunning(ctx, w, w.On))
	must(t, s.Update(ctx, w, s.Nodes[1]))
	return w
}

func expectDeadlock(t *testing.T, s *labtest.Scenario, w scenario.Workload) {
	lab.Eventually(t, scenario.Patience, func(ctx context.Context) error {
		events, err := s.Client.CoreV1().Events(s.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil || slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			blocked := strings.Contains(e.Message, "Multi-Attach") || strings.Contains(e.Message, "ReadWriteOncePod")
			return blocked && strings.HasPrefix(e.InvolvedObject.Name, w.Name+"-") && !strings.HasPrefix(e.InvolvedObject.Name, w.Name+"-fixed")
		}) {
			return err
		}
		return fmt.Errorf("no new pod of %s waits for its volume", w.Name)
	})
	// In a rollout that can finish, the old pod is told to go as soon as the new one exists.
	time.Sleep(10 * time.Second)
	must(t, s.WaitRunning(t.Context(), w, s.Nodes[0]))
	if !slices.ContainsFunc(s.Diagnose().Findings, func(f v1alpha1.Finding) bool {
		return f.Cause == v1alpha1.CauseRolloutDeadlock && f.Claim == s.Namespace+"/"+w.Name
	}) {
		t.Error("diagnose does not see the deadlock that lint predicted")
	}
}
