//go:build lab

package incident_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/labtest"
	"unmoor.io/unmoor/lab/scenario"
)

// diagnoseMistakes makes, on one pair of nodes, the mistakes of which there is no recording.
func diagnoseMistakes(t *testing.T, l *labtest.Lab) {
	ctx, s := t.Context(), l.Scenario(t, scenario.Options{})
	deploy := func(w scenario.Workload) {
		w.Kind = scenario.BarePod
		_, err := s.Deploy(ctx, w)
		s.Must(err)
	}
	edited := func(name string, edit func(*corev1.PodSpec)) {
		deploy(scenario.Workload{Name: name, Edit: func(pod *corev1.PodTemplateSpec) { edit(&pod.Spec) }})
	}
	mount := func(spec *corev1.PodSpec, source corev1.VolumeSource) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "extra", VolumeSource: source})
		spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "extra", MountPath: "/extra"})
	}

	deploy(scenario.Workload{Name: "typo", Volumes: []scenario.Volume{{Claim: "absent"}}})
	edited("twice", func(spec *corev1.PodSpec) { mount(spec, spec.Volumes[0].VolumeSource) })
	edited("secret", func(spec *corev1.PodSpec) {
		mount(spec, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "absent"}})
	})
	edited("ephemeral", func(spec *corev1.PodSpec) {
		claim := s.Claim("").Spec
		claim.StorageClassName = new("absent")
		mount(spec, corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: claim}}})
	})
	edited("image", func(spec *corev1.PodSpec) { spec.Containers[0].Image = "lab.invalid/absent:1" })
	edited("greedy", func(spec *corev1.PodSpec) {
		spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1000")}
	})

	doomed := s.MustVolume(scenario.VolumeOptions{Claim: "doomed"})
	s.Must(s.Client.CoreV1().PersistentVolumes().Delete(ctx, doomed.PV, metav1.DeleteOptions{}))
	deploy(scenario.Workload{Name: "doomed", Volumes: []scenario.Volume{doomed}})

	app := s.MustRun(scenario.Workload{Kind: scenario.Deployment, Name: "app"})
	deploy(scenario.Workload{Name: "backup", Volumes: app.Volumes, Edit: func(pod *corev1.PodTemplateSpec) { pod.Spec.NodeName = s.Nodes[1].Name }})

	once := s.Claim("once")
	once.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
	_, err := s.Client.CoreV1().PersistentVolumeClaims(s.Namespace).Create(ctx, once, metav1.CreateOptions{})
	s.Must(err)
	single, err := s.Deploy(ctx, scenario.Workload{Kind: scenario.Deployment, Name: "single", Volumes: []scenario.Volume{{Claim: once.Name}}})
	s.Must(err)
	single.Volumes[0], err = s.VolumeOf(ctx, once.Name)
	s.Must(err)
	s.Must(s.WaitRunning(ctx, single, nil))
	s.Must(s.Update(ctx, single, s.Nodes[1]))

	awaitCauses(t, s, map[string]v1alpha1.Cause{
		"absent": v1alpha1.CausePodSpecError, "twice-data": v1alpha1.CausePodSpecError, "pod secret": v1alpha1.CausePodSpecError,
		"ephemeral-extra": v1alpha1.CauseClaimUnbound, "doomed": v1alpha1.CauseVolumeDeleting,
		"image-data": v1alpha1.CauseNotAVolumeProblem, "greedy-data": v1alpha1.CauseNotAVolumeProblem,
		"app-data": v1alpha1.CauseClaimShared, "once": v1alpha1.CauseRolloutDeadlock,
	})
}

// awaitCauses waits for exactly these findings, by claim or else by pod.
func awaitCauses(t *testing.T, s *labtest.Scenario, want map[string]v1alpha1.Cause) {
	lab.Eventually(t, scenario.Patience, func(context.Context) error {
		time.Sleep(5 * time.Second)
		got := map[string]v1alpha1.Cause{}
		for _, f := range s.Diagnose().Findings {
			name := f.Claim
			if name == "" {
				name = "pod " + strings.Join(f.WaitingPods, " ")
			}
			got[strings.ReplaceAll(name, s.Namespace+"/", "")] = f.Cause
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("the findings differ (-want +got):\n%s", diff)
		}
		return nil
	})
}
