package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

// forever is the silence of a machine that has no node left to speak for it.
const forever = 1000 * time.Hour

// node returns the Node while it runs on the intent's machine, and otherwise nil.
func (r *run) node() *snapshot.Node {
	if node := r.s.Nodes.Named(r.Machine.Node); node != nil && runsOn(r.s, node, r.Machine) {
		return node
	}
	return nil
}

// nameTaken reports whether another machine now runs under the node's name.
func (r *run) nameTaken() bool { return r.node() == nil && r.s.Nodes.Named(r.Machine.Node) != nil }

// watchLease notes when the node's Lease changes. Only our own clock is used for that.
func (r *run) watchLease() {
	lease := r.s.NodeLease(r.Machine.Node)
	watching := r.watching
	r.watching = true
	if lease == nil {
		return
	}
	if renewed := !lease.Renewed.Equal(r.renewed); renewed || r.renewedSeen.IsZero() {
		r.heardFrom = r.heardFrom || renewed && watching
		r.renewed, r.renewedSeen = lease.Renewed, r.s.At
	}
	if !lease.Seen.IsZero() && lease.Seen.Before(r.renewedSeen) {
		r.renewedSeen = lease.Seen
	}
}

// AfterOutage returns the intent after the API server could not be read. The kubelet
// may not have reached it either, so the node's silence is timed from the start.
func (i Intent) AfterOutage() Intent {
	i.renewedSeen = time.Time{}
	return i
}

// cameBack reports whether the machine has shown life since the work began.
func (r *run) cameBack() bool {
	node := r.node()
	return !r.nameTaken() && (r.heardFrom || node != nil && (node.BootID != r.BootID || node.UID != r.NodeUID))
}

// silence returns for how long, at least, the machine has not been heard from.
func (r *run) silence() time.Duration {
	node, lease := r.node(), r.s.NodeLease(r.Machine.Node)
	if r.nameTaken() || node == nil && lease == nil {
		return forever
	}
	var silence time.Duration
	if lease != nil {
		silence = r.s.At.Sub(r.renewedSeen)
	}
	// The node's own clock counts only where the control plane agrees that it is silent.
	if node != nil && node.Ready == corev1.ConditionUnknown {
		judged := r.s.At.Sub(node.ReadyChanged) + leaseDuration
		if lease != nil {
			judged = min(judged, r.s.At.Sub(lease.Renewed))
		}
		if judged >= leaseDuration {
			silence = max(silence, judged)
		}
	}
	return silence
}

// isUnwell reports whether a live kubelet says that its node is NotReady. A dead one's turns Unknown.
func (r *run) isUnwell() bool {
	node := r.node()
	return node != nil && node.Ready == corev1.ConditionFalse && !isSilent(r.s, node, newestRenewal(r.s))
}

func (r *run) isAlive() *Refusal {
	if r.isUnwell() {
		return refusal(NodeAlive, r.Machine.Node+" is NotReady, but its kubelet still answers, so its containers may be running",
			"repairing the node, or stopping its machine yourself and running this again")
	}
	if len(r.Volumes) > 0 && r.Volumes[0].Cause == v1alpha1.CauseStaleLock {
		return refusal(NodeAlive, r.Machine.Node+" is alive, and its kubelet's word clears no lock: it does not list the mounts that it has lost",
			"unmapping the volume on that node, or stopping its machine and running this again")
	}
	return refusal(NodeAlive, r.Machine.Node+" is alive: it has renewed its Lease or booted since unmoor began looking",
		"nothing, if its pods now recover; otherwise a machine that stays off")
}

// otherName returns a Node that still answers and has the machine's id, other than its own.
func (r *run) otherName() *snapshot.Node {
	for _, id := range []string{r.Machine.ProviderID, r.Machine.NodeID} {
		node := r.s.Nodes.Named(r.s.NodeOfMachine(id))
		if node != nil && node != r.node() && !isSilent(r.s, node, newestRenewal(r.s)) {
			return node
		}
	}
	return nil
}

// awaitSilence waits until the node has missed a renewal, or for longer if asked.
func (r *run) awaitSilence(atLeast time.Duration) (*Decision, *Refusal) {
	if r.cameBack() {
		return nil, r.isAlive()
	}
	needed := max(Overdue, atLeast)
	if left := needed - r.silence(); left > 0 {
		d := ponder("making sure that %s stays silent for %s", r.Machine.Node, needed.Truncate(time.Second))
		d.Pause = min(d.Pause, left)
		return d, nil
	}
	return nil, nil
}

// isSilent reports whether a node looks dead. Where nobody has watched its Lease, it
// compares with the newest renewal, so that one wrong clock cannot silence them all.
func isSilent(s *snapshot.Snapshot, node *snapshot.Node, newest time.Time) bool {
	lease := s.NodeLease(node.Name)
	switch {
	case node.Ready == corev1.ConditionUnknown:
		return true
	case lease == nil:
		return false
	case !lease.Seen.IsZero():
		return surveyed(s).Sub(lease.Seen) > Overdue+time.Second
	}
	// A node that is still Ready after longer than that has a slow clock.
	behind := newest.Sub(lease.Renewed)
	return behind > 2*statusPeriod && behind < 3*leaseDuration
}

// surveyed is when the Leases of others were last looked at. Judged at any later
// moment, a slow read of our own would pass for their silence.
func surveyed(s *snapshot.Snapshot) time.Time { return cmp.Or(s.Surveyed, s.At) }

func newestRenewal(s *snapshot.Snapshot) time.Time {
	var newest time.Time
	for lease := range s.Leases.Unordered() {
		if lease.Namespace == snapshot.NodeLeaseNamespace && lease.Renewed.After(newest) && !lease.Renewed.After(s.At) {
			newest = lease.Renewed
		}
	}
	return slices.MinFunc([]time.Time{newest, surveyed(s)}, time.Time.Compare)
}

// tooManySilent stands down when so many nodes look dead that the fault is
// probably elsewhere. Other nodes count only while they hold a volume or are newly
// silent, so that machines which were dealt with long ago do not block recovery for good.
func (r *run) tooManySilent() *Refusal {
	const longAgo = 10 * time.Minute
	percent := r.policy.MaxSilentPercent
	if percent == 0 {
		percent = DefaultMaxSilentPercent
	}
	newest, silent := newestRenewal(r.s), 0
	for node := range r.s.Nodes.Unordered() {
		dealtWith := !node.IsReady() && len(node.InUse) == 0 && r.s.At.Sub(node.ReadyChanged) > longAgo
		if node.Name == r.Machine.Node || isSilent(r.s, node, newest) && !dealtWith {
			silent++
		}
	}
	if allowed := max(1, r.s.Nodes.Len()*percent/100); silent > allowed {
		return refusal(StoodDown,
			fmt.Sprintf("%d of %d nodes are silent at once, which points at the network or the control plane", silent, r.s.Nodes.Len()),
			fmt.Sprintf("at most %d silent, or a higher limit (--max-silent-percent)", allowed))
	}
	return nil
}

// TooManySilent returns the refusal that Next would give for any silent node, or nil.
// It lets a caller say so, and spare the providers, before there is an intent.
func TooManySilent(s *snapshot.Snapshot, policy Policy) *Refusal {
	return (&run{s: s, policy: policy}).tooManySilent()
}
