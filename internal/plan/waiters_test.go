package plan

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

func TestFixedMeansRunning(t *testing.T) {
	x := newScene(t, ebs)
	// Only an init container runs.
	x.after[DropInUse] = func() { x.s.PodsOn("b")[0].Phase = corev1.PodPending }
	x.play()
	x.want(released, TimedOut)
}

func TestAJobsPodIsLeftInItsBackoff(t *testing.T) {
	for owner, want := range map[string]bool{"ReplicaSet": true, "Job": false} {
		x := newScene(t, ebs)
		x.pod.Owners[0].Kind = owner
		if got := (&run{s: x.s}).worthRestarting(x.pod, x.s.At); got != want {
			t.Errorf("the pod of a %s is restarted: %t", owner, got)
		}
	}
}

func TestPhantom(t *testing.T) {
	withContainer := func(c snapshot.Container) func(*scene) {
		return func(x *scene) {
			x.forgotten()
			x.cause, x.diskSays.Holders, x.pod.Containers = v1alpha1.CausePhantomAttachment, nil, []snapshot.Container{c}
			x.s.Put(x.pod)
			x.s.Put(x.attachment)
		}
	}
	const restarted = "hold-node restart-pods lift-hold"
	checkRules(t, []rule{
		{"a pod that never started", ebs, withContainer(snapshot.Container{Waiting: "ContainerCreating"}), restarted, ""},
		{"a pod that a reboot stopped", ebs, withContainer(snapshot.Container{Terminated: true}), restarted, ""},
		{"not a pod that runs", ebs, withContainer(snapshot.Container{Running: true}), nothing, NeedsPerson},
	})
}
