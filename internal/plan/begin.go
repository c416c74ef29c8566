package plan

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/driver"
	"unmoor.io/unmoor/internal/snapshot"
)

// Repairs reports whether unmoor has a repair for the cause.
func Repairs(cause v1alpha1.Cause) bool {
	return evacuates(cause) || onWaitersNode(cause) || cause == v1alpha1.CauseRolloutDeadlock ||
		cause == v1alpha1.CauseDanglingAttachment || cause == v1alpha1.CauseDetachFailing
}

// evacuates reports whether the cause is a holder that may still be writing.
func evacuates(cause v1alpha1.Cause) bool {
	return cause == v1alpha1.CauseNodeDown || cause == v1alpha1.CauseNodeGone || cause == v1alpha1.CauseStaleLock
}

// onWaitersNode reports whether the fault lies on the node where the pod waits.
func onWaitersNode(cause v1alpha1.Cause) bool {
	return cause == v1alpha1.CauseAlreadyAttachedHere || cause == v1alpha1.CausePhantomAttachment ||
		cause == v1alpha1.CauseAttachStuck || cause == v1alpha1.CauseAttachLimit
}

// Begin turns findings into intents, one per machine or Deployment, and refuses
// the findings that no step can help. Notes need neither.
func Begin(s *snapshot.Snapshot, findings []v1alpha1.Finding) ([]Intent, []Refusal) {
	b := beginning{s: s, journals: Journals(s)}
	var refusals []Refusal
	for _, f := range findings {
		if f.Cause.IsNote() {
			continue
		}
		if why := b.add(f); why != nil {
			why.Volumes = []string{cmp.Or(f.Claim, f.Volume, strings.Join(f.WaitingPods, ", "))}
			refusals = append(refusals, *why)
		}
	}
	for i := range b.intents {
		if intent := &b.intents[i]; intent.Rollout == nil {
			intent.Name = b.nameFor(intent.Machine)
			intent.request = new(intent.Journal.clone())
		}
	}
	return b.intents, refusals
}

// Resume returns the journals that none of the intents is at work on: work that a
// run left unfinished, and holds and fences that wait to be lifted.
func Resume(s *snapshot.Snapshot, intents []Intent) []Intent {
	return slices.DeleteFunc(Journals(s), func(journal Intent) bool {
		return slices.ContainsFunc(intents, func(i Intent) bool { return i.Name == journal.Name })
	})
}

type beginning struct {
	s        *snapshot.Snapshot
	journals []Intent
	intents  []Intent
}

func (b *beginning) add(f v1alpha1.Finding) *Refusal {
	if !Repairs(f.Cause) {
		return refusal(NeedsPerson, "unmoor takes no step for "+string(f.Cause)+", since no detach or restart cures it. "+f.Summary, f.Remedy.Summary)
	}
	if f.Cause == v1alpha1.CauseRolloutDeadlock {
		return b.addRollout(f)
	}
	pv := b.s.Volumes.Named(f.Volume)
	if pv == nil {
		return refusal(NeedsPerson, "there is no readable PersistentVolume to tell which disk this is", "permission to read it, or else: "+f.Remedy.Summary)
	}
	node := f.HolderNode
	if onWaitersNode(f.Cause) {
		node = cmp.Or(b.waitersNode(f), node)
	}
	if node == "" {
		return unknownHolder(f)
	}
	machine := b.s.MachineOf(node, pv.Disk)
	successor, inherited := successorOf(b.s, machine)
	if inherited = inherited && b.isAboutSuccessor(f, node, successor.NodeID == machine.NodeID); inherited {
		machine = successor
	}
	v := Volume{Name: pv.Name, Disk: pv.Disk, Cause: f.Cause, NodeID: machine.NodeID, Stage: Released, Inherited: inherited}
	if evacuates(f.Cause) || onWaitersNode(f.Cause) {
		v.Stage = Held
	}
	if f.Claim != "" {
		v.Claim = snapshot.ParseKey(f.Claim)
		v.Wanted = isWanted(b.s, v.Claim, node)
	}
	intent := b.intentFor(machine)
	if !slices.ContainsFunc(intent.Volumes, func(o Volume) bool { return o.Disk.Key() == v.Disk.Key() }) {
		intent.Volumes = append(intent.Volumes, v)
	}
	return nil
}

// isAboutSuccessor reports whether the work is on the node's present machine, and not on the one that its attachment names.
func (b *beginning) isAboutSuccessor(f v1alpha1.Finding, node string, sameID bool) bool {
	if onWaitersNode(f.Cause) {
		// A pod that runs does so on the present machine, and it is that one's reboot which ends its mount.
		runs := func(pod *snapshot.Pod) bool { return pod.Node == node && hasRunningContainer(pod) }
		return sameID && slices.ContainsFunc(b.s.PodsUsing(snapshot.ParseKey(f.Claim)), runs)
	}
	// A detach that names an unchanged id reaches the machine that has it now.
	return evacuates(f.Cause) || sameID
}

func unknownHolder(f v1alpha1.Finding) *Refusal {
	switch {
	case onWaitersNode(f.Cause):
		return refusal(NeedsPerson, "the pod has no node, so there is nothing to move. "+f.Summary, f.Remedy.Summary)
	case f.HolderMachine != "":
		return refusal(OtherHolder, f.HolderMachine+" holds the disk and is not a node of this cluster", "its owner unmounting and detaching the disk")
	}
	return refusal(NoProof, "nothing says which machine holds the disk", "access to the provider, which can name it")
}

func (b *beginning) waitersNode(f v1alpha1.Finding) string {
	for _, name := range slices.Concat(f.WaitingPods, f.HolderPods) {
		if pod := b.s.Pods.Get(snapshot.ParseKey(name)); pod != nil && pod.Node != "" {
			return pod.Node
		}
	}
	return ""
}

// isWanted reports whether some pod will want the claim once it is off the node.
func isWanted(s *snapshot.Snapshot, claim snapshot.Key, node string) bool {
	if c := s.Claims.Get(claim); c == nil || c.Deleting() || ownedByPod(c) {
		return false
	}
	return slices.ContainsFunc(s.PodsUsing(claim), func(pod *snapshot.Pod) bool {
		if pod.Node != node {
			return pod.Waiting()
		}
		return !pod.Finished() && willBeReplaced(s, pod)
	})
}

// willBeReplaced reports whether a controller makes another pod when this one goes.
func willBeReplaced(s *snapshot.Snapshot, pod *snapshot.Pod) bool {
	owner, managed := pod.Controller()
	if !managed || owner.Kind == "DaemonSet" {
		return false
	}
	workload := s.ControllerOf(&pod.Meta)
	return workload == nil || workload.Replicas > 0
}

// intentFor returns the intent for the machine. One machine has another id for each driver.
func (b *beginning) intentFor(m snapshot.Machine) *Intent {
	node := b.s.Nodes.Named(m.Node)
	uid, bootID := "", ""
	if node != nil && runsOn(b.s, node, m) {
		uid, bootID = node.UID, node.BootID
	}
	for i := range b.intents {
		intent := &b.intents[i]
		other := intent.Machine
		if intent.Rollout == nil && other.Node == m.Node && intent.NodeUID == uid && (other.Driver != m.Driver || other.NodeID == m.NodeID) {
			if driver.Of(m.Driver).Medium == driver.Hypervisor {
				intent.Machine = m // its node id means something to the machine's provider
			}
			return intent
		}
	}
	b.intents = append(b.intents, Intent{Journal: Journal{Format: journalFormat, Machine: m, NodeUID: uid, BootID: bootID, Began: b.s.At}})
	return &b.intents[len(b.intents)-1]
}

// nameFor finds the machine's journal, which may date from when more was known of it.
func (b *beginning) nameFor(m snapshot.Machine) string {
	for _, journal := range b.journals {
		if sameMachine(journal.Machine, m) {
			return journal.Name
		}
	}
	return journalName(m.Node, m.Key()+"/"+m.SystemUUID)
}

func sameMachine(a, b snapshot.Machine) bool {
	differ := func(x, y string) bool { return x != "" && y != "" && x != y }
	if a.Node != b.Node || differ(a.SystemUUID, b.SystemUUID) {
		return false
	}
	return a.Key() == b.Key() || a.Is(b.NodeID) || b.Is(a.NodeID)
}

// successorOf returns the machine that runs the node's pods, and whether that may be
// another than the one that an attachment names.
func successorOf(s *snapshot.Snapshot, m snapshot.Machine) (snapshot.Machine, bool) {
	node := s.Nodes.Named(m.Node)
	if node == nil || runsOn(s, node, m) {
		return m, false
	}
	registered, _ := s.CSINodes.Named(node.Name).Driver(m.Driver)
	return snapshot.Machine{
		Node: node.Name, Driver: m.Driver, NodeID: registered.NodeID,
		ProviderID: node.ProviderID, SystemUUID: node.SystemUUID, Addresses: node.Addresses, Existed: node.Created,
	}, true
}

// runsOn reports whether the node runs on that very machine.
func runsOn(s *snapshot.Snapshot, node *snapshot.Node, m snapshot.Machine) bool {
	registered, _ := s.CSINodes.Named(node.Name).Driver(m.Driver)
	if registered.NodeID != "" && m.NodeID != "" && registered.NodeID != m.NodeID {
		return false
	}
	return node.ProviderID == m.ProviderID && node.SystemUUID == m.SystemUUID
}
