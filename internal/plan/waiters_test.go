package plan

import (
	"testing"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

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
