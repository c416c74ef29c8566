package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

// evacuate releases volumes from a machine that may still be writing:
//
//	prove ── hold the node ── mark its pods ── prove again ── reread ── release
//
// A machine that is off after its pods were marked cannot write again, because
// when it boots its kubelet will not start them. The first proof alone shows
// nothing of the kind: the machine may boot between it and the marking.
func (r *run) evacuate() *Decision {
	if len(r.evacuees()) == 0 {
		return nil
	}
	if r.nameTaken() {
		r.refuse(refusal(Changed, "another machine now runs under the name "+r.Machine.Node+", and its pods are not the old machine's",
			"diagnosing again once that node is Ready"), r.evacuees()...)
		return nil
	}
	if r.widen() {
		return again()
	}
	groups := slices.DeleteFunc(r.groups(), func(g *group) bool { return r.passIfReleased(g) || r.refuses(r.preflight(g), g) })
	if len(groups) == 0 {
		return nil
	}
	if why := r.tooManySilent(); why != nil {
		r.refuse(why, volumesOf(groups)...)
		return nil
	}
	if d := r.poll(time.Time{}, volumesOf(groups)...); d != nil {
		return d
	}

	var proved []*group
	var pending *Decision
	for _, g := range groups {
		v := r.prove(g)
		if g.proof = v.proof; v.proof != nil {
			proved = append(proved, g)
		} else if !r.refuses(v.refusal, g) {
			// All cuts come first, so that the pods then move together.
			if pending = v.pending; pending.isUrgent() {
				return pending
			}
		}
	}
	if len(proved) == 0 {
		return pending
	}
	return r.markAndRelease(proved)
}

func isMarked(pod *snapshot.Pod) bool { return pod.Deleting() }

func (r *run) refuses(why *Refusal, g *group) bool {
	if why != nil {
		r.refuse(why, g.volumes...)
	}
	return why != nil
}

// passIfReleased moves the group on if nothing ties it to the node any more.
func (r *run) passIfReleased(g *group) bool {
	if _, tied := r.releaseStep([]*group{g}); tied {
		return false
	}
	// A lock names no pod and no attachment, and its client may be writing all the same.
	if !g.begun() && slices.ContainsFunc(g.volumes, func(v *Volume) bool { return v.Cause == v1alpha1.CauseStaleLock }) {
		return false
	}
	for _, v := range g.volumes {
		v.Stage = Released
	}
	return true
}

// prove looks for a proof that covers every volume of the group. Without one it
// turns to the opt-ins that can bring one about.
func (r *run) prove(g *group) verdict {
	for _, v := range g.volumes {
		if why := r.diskObjection(v); why != nil {
			return verdict{refusal: why}
		}
	}
	if r.fenceOvertaken(g) {
		return verdict{refusal: r.isAlive()}
	}
	off := r.proveOff(g.volumes...)
	if off.proof != nil {
		return off
	}
	if proof := r.proveGroupFenced(g); proof != nil {
		return verdict{proof: proof}
	}
	if off.pending != nil || off.refusal != nil && !r.policy.Fence {
		return off
	}
	return r.cutOff(g)
}

// fenceOvertaken reports whether the machine has rebooted behind a blocklist entry, which now
// only keeps the rightful pods from starting. One that has started may have been hit, and must move.
func (r *run) fenceOvertaken(g *group) bool {
	node := r.node()
	ended := func(h Hold) bool { return h.Node == node.Name && h.Until == UntilReboot && h.BootID != node.BootID }
	return node != nil && len(r.Fences) > 0 && slices.ContainsFunc(r.Holds, ended) && len(g.pods) > 0 &&
		!slices.ContainsFunc(g.pods, func(pod *snapshot.Pod) bool { return !pod.Waiting() })
}

// diskObjection returns what the disk's provider says against freeing it.
func (r *run) diskObjection(v *Volume) *Refusal {
	fact := r.diskFact(v)
	// A person's word is the way out when the provider cannot be reached.
	if why := trouble(v.Disk.Handle, fact.Answer); why != nil && (!r.isAsserted() || fact.Trouble == snapshot.Throttled) {
		return why
	}
	if r.policy.Unattended && r.isMultiAttach(v) && !r.isFileShare(v) {
		return refusal(NeedsPerson, fmt.Sprintf("%s can be attached to several machines, so nothing else would stop a second writer", v), "a person running unmoor fix")
	}
	if v.Inherited && !r.isAsserted() && !r.isFileShare(v) && (!isHypervisorDisk(v, fact) || r.isMultiAttach(v)) {
		return refusal(NoProof, fmt.Sprintf("%s was attached to an earlier Node named %s, whose machine may be another, and still writing", v, r.Machine.Node),
			fmt.Sprintf("your word that every machine which had that name is off (--node-is-off %s)", r.Machine.Node))
	}
	return r.otherHolder(v, false)
}

func (r *run) proveGroupFenced(g *group) *Proof {
	var proof *Proof
	for _, v := range r.toFence(g) {
		// A disk that merely happens to be detached is no licence to evict a running machine's pods.
		if len(g.pods) > 0 && v.Cut.IsZero() && !r.policy.Fence {
			return nil
		}
		if proof = r.proveFenced(v); proof == nil || r.otherHolder(v, true) != nil {
			return nil
		}
	}
	if r.unfenceable(g) != nil {
		return nil
	}
	return proof
}

func (r *run) markAndRelease(groups []*group) *Decision {
	const marked = "marked"
	volumes := volumesOf(groups)
	until := UntilFreed
	if slices.ContainsFunc(groups, func(g *group) bool { return g.proof.Kind == ProofFenced }) {
		until = UntilReboot
	}
	d := r.hold(r.Machine.Node, until, volumes...)
	unmarked := slices.DeleteFunc(podsOf(groups), isMarked)
	if d == nil && len(unmarked) > 0 {
		d = r.step(Step{Action: MarkPods, Node: r.Machine.Node, Objects: podObjects(unmarked), Proof: groups[0].proof}, volumes...)
	}
	if d != nil {
		for _, v := range volumes {
			r.forget(marked, v)
		}
		return d
	}

	var allMarked time.Time
	for _, v := range volumes {
		if since := r.since(marked, v); since.After(allMarked) {
			allMarked = since
		}
	}
	if d := r.ask(allMarked, volumes...); d != nil {
		return d
	}
	if r.Call != nil {
		return wait("waiting to learn the outcome of an earlier %s", r.Call.Action)
	}
	for _, g := range groups {
		for _, v := range g.volumes {
			v.Proof = cmp.Or(v.Proof, g.proof)
		}
	}
	step, tied := r.releaseStep(groups)
	if !tied {
		return again()
	}
	step.Proof = groups[0].proof
	return r.step(step, volumes...)
}

// releaseStep returns the next step that unties the groups from the node.
func (r *run) releaseStep(groups []*group) (Step, bool) {
	steps := r.releaseSteps(groups)
	if len(steps) == 0 {
		return Step{}, false
	}
	return steps[0], true
}

// releaseSteps names each pod and volume. The out-of-service taint is never used:
// it would free every volume on the node, even after a reboot.
func (r *run) releaseSteps(groups []*group) []Step {
	var steps []Step
	name, node := r.Machine.Node, r.node()
	if pods := podsOf(groups); len(pods) > 0 {
		steps = append(steps, Step{Action: RemovePods, Node: name, Objects: podObjects(pods)})
	}
	var inUse []string
	for _, v := range volumesOf(groups) {
		if node != nil && slices.Contains(node.InUse, v.Disk.UniqueName()) && !r.kubeletLetsGo(v) {
			inUse = append(inUse, v.Disk.UniqueName())
		}
		if attachment := r.attachmentOn(name, v); node == nil && attachment != nil && !attachment.Deleting() {
			steps = append(steps, Step{Action: DeleteAttachment, Node: name, Objects: objectOf(&attachment.Meta), Disk: v.Disk})
		}
		for _, record := range r.recordsOf(v) {
			steps = append(steps, Step{Action: ClearRecord, Node: name, Objects: objectOf(&record.Meta), Names: []string{record.Resource}, Disk: v.Disk})
		}
	}
	if len(inUse) > 0 {
		steps = append(steps, Step{Action: DropInUse, Node: name, Objects: objectOf(&node.Meta), Names: inUse})
	}
	return steps
}

// kubeletLetsGo reports whether the entry is best left to the kubelet: a live one
// would only write it back, and Kubernetes has already begun the detach.
func (r *run) kubeletLetsGo(v *Volume) bool {
	attachment := r.attachmentOn(r.Machine.Node, v)
	return r.heardFrom && (attachment == nil || attachment.Deleting())
}
