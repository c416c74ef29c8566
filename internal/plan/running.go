package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/internal/snapshot"
)

// awaitPods waits until a pod runs with each volume that one wants.
func (r *run) awaitPods() *Decision {
	return firstAction(r.at(Retried), func(v *Volume) *Decision {
		if v.Wanted && !r.hasRunningPod(v.Claim) && r.s.Claims.Get(v.Claim) != nil {
			return wait("waiting for a pod to run with %s", v)
		}
		v.Stage = Closed
		if len(r.Holds) > 0 {
			return again() // a hold may have been waiting for this
		}
		return nil
	})
}

func (r *run) hasRunningPod(claim snapshot.Key) bool {
	pods := r.s.PodsUsing(claim)
	isNew := func(pod *snapshot.Pod) bool { return pod.Created.After(r.Began.Add(-time.Second)) }
	// Another replica on a shared claim says nothing of the replacement.
	if pv := r.s.VolumeOf(claim); pv != nil && pv.MultiNode() && slices.ContainsFunc(pods, func(pod *snapshot.Pod) bool { return isNew(pod) && pod.Waiting() }) {
		return false
	}
	return slices.ContainsFunc(pods, func(pod *snapshot.Pod) bool {
		if pod.Finished() {
			return pod.Reason == "" && isNew(pod) && pod.Started()
		}
		return !pod.Deleting() && pod.Phase == corev1.PodRunning && hasRunningContainer(pod)
	})
}

func hasRunningContainer(pod *snapshot.Pod) bool {
	return slices.ContainsFunc(pod.Containers, func(c snapshot.Container) bool { return c.Running })
}
