package plan

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

// A failed attach or mount is retried after a backoff of up to two minutes, which
// ends only when Kubernetes has reason to detach. So a waiting pod is restarted with
// its node held until the VolumeAttachment has gone. Nothing is forced: the kubelet
// and the driver let go in the ordinary way.

// impairedTaint is set by AWS's controllers on a node where attaches get stuck.
const impairedTaint = "NodeWithImpairedVolumes"

// moveWaiters starts over on a node where the attach itself went wrong.
func (r *run) moveWaiters(v *Volume) *Decision {
	node := r.Machine.Node
	pods := slices.DeleteFunc(r.podsWith(v, node), isMarked)
	if v.Cause != v1alpha1.CausePhantomAttachment && slices.ContainsFunc(pods, hasRunningContainer) {
		v.Stage = Retried
		return nil
	}
	// After a reboot a pod's containers show as terminated, and it has no mount.
	if i := slices.IndexFunc(pods, hasRunningContainer); i >= 0 {
		r.refuse(refusal(NeedsPerson, fmt.Sprintf("%s is running with a mount of %s", pods[i].Key(), v), "stopping that pod"), v)
		return nil
	}
	if len(pods) == 0 {
		v.Stage = Released
		return again()
	}
	if d := r.ask(time.Time{}, v); d != nil {
		return d
	}
	until, why := r.holdForMove(v, pods)
	if r.refusesVolume(why, v) {
		return nil
	}
	return r.restart(v, node, pods, until)
}

// holdForMove checks that the pods may be restarted, and returns how long to keep them off the node.
func (r *run) holdForMove(v *Volume, pods []*snapshot.Pod) (Until, *Refusal) {
	for _, pod := range pods {
		if why := r.cannotRemove(pod); why != nil {
			return "", why
		}
	}
	for _, why := range []*Refusal{r.diskObjection(v), r.driverDown(v), r.predecessorMayWrite(v)} {
		if why != nil {
			return "", why
		}
	}
	if v.Cause != v1alpha1.CauseAttachLimit && v.Cause != v1alpha1.CauseAttachStuck {
		return UntilFreed, nil
	}
	bad := v.Cause == v1alpha1.CauseAttachStuck && r.isBadNode()
	switch why := r.nowhereToGo(pods[0]); {
	case why != nil && (bad || v.Cause == v1alpha1.CauseAttachLimit):
		return "", why
	case why != nil:
		return UntilFreed, nil
	case bad:
		return UntilReboot, nil
	}
	return UntilRunning, nil
}

// predecessorMayWrite refuses when the attachment is an earlier machine's, and the
// disk is of a kind that it could still be writing to.
func (r *run) predecessorMayWrite(v *Volume) *Refusal {
	if !r.nameTaken() || isHypervisorDisk(v, r.diskFact(v)) && !r.isMultiAttach(v) {
		return nil
	}
	off := r.proveOff(v)
	if off.applies() {
		return off.refusal
	}
	return r.noProof()
}

// isBadNode reports whether attaches get stuck on the node as such.
func (r *run) isBadNode() bool {
	const overdue = 90 * time.Second
	stuck := 0
	for _, a := range r.s.AttachmentsOn(r.Machine.Node) {
		if !a.Attached && !a.Deleting() && r.s.At.Sub(a.Created) > overdue {
			stuck++
		}
	}
	node := r.node()
	return node != nil && (stuck > 1 || node.HasTaint(impairedTaint))
}

func (r *run) restart(v *Volume, node string, pods []*snapshot.Pod, until Until) *Decision {
	d := r.step(Step{Action: RestartPods, Node: node, Objects: podObjects(pods), Disk: v.Disk}, v)
	if d.Kind != Act {
		return d
	}
	if node != r.Machine.Node && !slices.Contains(v.Retrying, node) {
		v.Retrying = append(slices.Clip(v.Retrying), node)
		return again()
	}
	if hold := r.hold(node, until, v); hold != nil {
		return hold
	}
	return d
}

// retryWaiters gets the pods that waited for a freed volume out of their backoff.
func (r *run) retryWaiters() *Decision {
	return firstAction(r.at(Freed), func(v *Volume) *Decision {
		for _, pod := range r.inBackoff(v) {
			if d := r.retryWaiter(v, pod); d != nil {
				return d
			}
		}
		for _, node := range v.Retrying {
			if d := r.awaitDetach(v, node); d != nil {
				return d
			}
		}
		v.Stage = Retried
		return nil
	})
}

// inBackoff returns the pods on other nodes whose attach or mount had been failing when the work began.
func (r *run) inBackoff(v *Volume) []*snapshot.Pod {
	return slices.DeleteFunc(r.s.PodsUsing(v.Claim), func(pod *snapshot.Pod) bool {
		if !pod.Waiting() || pod.Node == "" || pod.Node == r.Machine.Node || !pod.Created.Before(r.Began) {
			return true
		}
		attachment := r.attachmentOn(pod.Node, v)
		failed := attachment != nil && attachment.AttachError != nil
		return !failed && v.Cause != v1alpha1.CauseStaleLock && !isDangling(v)
	})
}

// worthRestarting reports whether the pod has failed for long enough that its
// backoff outlasts a restart, and can be deleted with no loss.
func (r *run) worthRestarting(pod *snapshot.Pod, by time.Time) bool {
	const longBackoff = 20 * time.Second
	return isSurelyReplaced(pod) && by.Sub(pod.Created) > longBackoff && r.cannotRemove(pod) == nil
}

// isSurelyReplaced is false for a Job's pod, whose deletion can count as the Job's last failure.
func isSurelyReplaced(pod *snapshot.Pod) bool {
	owner, _ := pod.Controller()
	return owner.Kind == "ReplicaSet" || owner.Kind == "StatefulSet" || owner.Kind == "ReplicationController"
}

func (r *run) retryWaiter(v *Volume, pod *snapshot.Pod) *Decision {
	pods := []*snapshot.Pod{pod}
	if r.worthRestarting(pod, r.s.At) && r.policy.Approved.covers(Step{Action: RestartPods, Objects: podObjects(pods)}) {
		if hasState(r.holdsOf(v, r.machineFor(v)).mine, snapshot.Session) {
			// Until then the node plugin would refuse the replacement too.
			if d := r.poll(time.Time{}, v); d != nil {
				return d
			}
			return wait("waiting for the old client's session on %s to lapse", v)
		}
		return r.restart(v, pod.Node, pods, UntilFreed)
	}
	attachment := r.attachmentOn(pod.Node, v)
	if attachment == nil || attachment.AttachError == nil || !r.since("nudged", v).Equal(r.s.At) {
		return nil
	}
	return r.step(Step{Action: RetryAttachment, Node: pod.Node, Objects: objectOf(&attachment.Meta), Disk: v.Disk}, v)
}

// awaitDetach waits for Kubernetes to give up the failed attach on a restarted pod's node.
func (r *run) awaitDetach(v *Volume, node string) *Decision {
	const patience = 3 * statusPeriod
	attachment := r.attachmentOn(node, v)
	if attachment == nil || !r.leaving(v, node) || r.s.At.Sub(r.since("restarted", v)) > patience {
		return nil
	}
	// Some drivers cannot detach what was never attached.
	if attachment.Deleting() && attachment.DetachError != nil {
		if d := r.poll(r.since("detach failed", v), v); d != nil {
			return d
		}
		fact := r.diskFact(v)
		if fact.Trouble == "" && fact.Cutoff != snapshot.Blocklist && len(r.holdsOf(v, r.s.MachineOf(node, v.Disk)).mine) == 0 {
			return r.removeFinalizer(v, attachment, &Proof{Kind: ProofFenced, Detail: fact.Provider + " shows that the disk is not on " + node, At: fact.Asked})
		}
	}
	return wait("waiting for Kubernetes to give up its failed attempt on %s", node)
}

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
