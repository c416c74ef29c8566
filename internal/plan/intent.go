package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

// Intent is the work on one machine, or on one Deployment.
type Intent struct {
	// Name is the name of the journal's Lease. A rollout, being one patch, has none.
	Name string
	// UID and ResourceVersion are the Lease's, or "" while the intent is not written down.
	UID, ResourceVersion string
	Journal
	Rollout *Rollout
	memory
}

// Journal is the part of an intent that is written down. It is stored data: add
// fields, and never rename or retype one.
type Journal struct {
	Format  int              `json:"format"`
	Machine snapshot.Machine `json:"machine"`
	// NodeUID and BootID are the node's when the work began.
	NodeUID string    `json:"nodeUID,omitempty"`
	BootID  string    `json:"bootID,omitempty"`
	Began   time.Time `json:"began"`

	Volumes []Volume `json:"volumes,omitempty"`
	Holds   []Hold   `json:"holds,omitempty"`
	Fences  []Block  `json:"fences,omitempty"`
	// PoweredOff is set once unmoor has asked for the machine to be powered off.
	PoweredOff bool `json:"poweredOff,omitempty"`
	// Call is a provider call that has been, or is about to be, sent and whose outcome is not known.
	Call *Call `json:"call,omitempty"`
	// Unsettled is until when a call that never answered may still take effect.
	Unsettled time.Time `json:"unsettled,omitzero"`

	// Holder is the run at work, and Beat its last sign of life.
	Holder  string    `json:"holder,omitempty"`
	Beat    time.Time `json:"beat,omitzero"`
	History []Entry   `json:"history,omitempty"`
}

// Stage is how far a volume has come.
type Stage string

// The stages, in order.
const (
	// Held: pods or records still tie the volume to the machine.
	Held Stage = "held"
	// Released: nothing wants it there any more, and it is on its way off.
	Released Stage = "released"
	// Freed: it is off the machine; pods that waited may be sitting in a backoff.
	Freed Stage = "freed"
	// Retried: nothing is left but to see its pod run.
	Retried Stage = "retried"
	Closed  Stage = "closed"
)

// Volume is one volume to be freed from the machine.
type Volume struct {
	// Name and Claim are empty for a disk that a pod names inline.
	Name  string         `json:"name,omitempty"`
	Claim snapshot.Key   `json:"claim,omitzero"`
	Disk  snapshot.Disk  `json:"disk"`
	Cause v1alpha1.Cause `json:"cause"`
	// NodeID is the machine's id for this volume's driver.
	NodeID string `json:"nodeID,omitempty"`
	Stage  Stage  `json:"stage"`
	// Inherited is set when it was attached to an earlier Node of the same name.
	Inherited bool `json:"inherited,omitempty"`
	// Wanted is set when a pod should run with the volume afterwards.
	Wanted bool `json:"wanted,omitempty"`
	// Proof is the one that it was released on.
	Proof *Proof `json:"proof,omitempty"`
	// Cut is when unmoor first asked for the disk to be taken from the machine.
	Cut time.Time `json:"cut,omitzero"`
	// Adopted is set while a VolumeAttachment that unmoor made may exist.
	Adopted bool `json:"adopted,omitempty"`
	// Adopting is when it was asked for, until it has been seen.
	Adopting time.Time `json:"adopting,omitzero"`
	// Retrying lists the other nodes on which a waiting pod was restarted.
	Retrying []string `json:"retrying,omitempty"`
}

// String names the volume as its owner would.
func (v *Volume) String() string { return cmp.Or(v.Claim.String(), v.Name, v.Disk.Handle) }

// Hold is unmoor's taint on a node.
type Hold struct {
	Node  string `json:"node"`
	Until Until  `json:"until"`
	// BootID is the boot that must end, for UntilReboot.
	BootID string `json:"bootID,omitempty"`
	// Since is when it was set or last lengthened.
	Since time.Time `json:"since,omitzero"`
	// Pending is when its taint was asked for, until that is known to have happened or failed.
	Pending time.Time `json:"pending,omitzero"`
}

// Until is when a hold may be lifted.
type Until string

// The ends of a hold, from the earliest to the latest.
const (
	UntilFreed   Until = "freed"
	UntilRunning Until = "running"
	UntilReboot  Until = "reboot"
)

// Block is a fence that unmoor set. The machine's hold says which boot it outlasts.
type Block struct {
	Disk      snapshot.Disk `json:"disk"`
	Addresses []string      `json:"addresses"`
	Since     time.Time     `json:"since,omitzero"`
}

// Call is a step at a provider.
type Call struct {
	Action Action        `json:"action"`
	Disk   snapshot.Disk `json:"disk,omitzero"`
	At     time.Time     `json:"at"`
	// Repeated is set when an earlier sending of it may still be under way.
	Repeated bool `json:"repeated,omitempty"`
}

// memory is what one run has seen for itself. Its times are on that run's clock,
// so it is never written down: a run that takes over looks again.
type memory struct {
	// request is what this run set out to do.
	request *Journal
	// stored is the journal as last read or written, and storedSince when it was first seen so.
	stored      *Journal
	storedSince time.Time

	// renewed is the node's last renewal, first seen at renewedSeen.
	renewed, renewedSeen time.Time
	watching, heardFrom  bool

	// Answers asked for before changed are void. answered is when the current ones arrived.
	changed, answered time.Time
	// retryAt holds back the next call after one was turned down.
	retryAt time.Time
	// firstSeen is when a condition began to hold without a break.
	firstSeen map[condition]time.Time

	refused map[string]Refusal
	// failure ends the work on the volumes, and cleanupFailure the lifting of holds and fences.
	failure, cleanupFailure *Refusal
	setbacks                int
	waitingFor, busyWith    string
}

// condition is something that a run times for one disk.
type condition struct{ what, disk string }

// since returns when the condition was first seen in an unbroken series of reads.
func (r *run) since(what string, v *Volume) time.Time {
	key := condition{what, v.Disk.Key()}
	if _, seen := r.firstSeen[key]; !seen {
		r.firstSeen[key] = r.s.At
	}
	return r.firstSeen[key]
}

func (r *run) forget(what string, v *Volume) { delete(r.firstSeen, condition{what, v.Disk.Key()}) }

func (j Journal) clone() Journal {
	j.Volumes, j.Holds, j.Fences = slices.Clone(j.Volumes), slices.Clone(j.Holds), slices.Clone(j.Fences)
	j.History = slices.Clip(j.History)
	return j
}

func (i Intent) clone() Intent {
	i.Journal = i.Journal.clone()
	firstSeen, refused := map[condition]time.Time{}, map[string]Refusal{}
	maps.Copy(firstSeen, i.firstSeen)
	maps.Copy(refused, i.refused)
	i.firstSeen, i.refused = firstSeen, refused
	return i
}

// Nodes lists every node that the next snapshot must hold uncached, with its
// Lease, its pods and its attachments of the intent's volumes.
func (i Intent) Nodes() []string {
	if i.Rollout != nil {
		return nil
	}
	nodes := []string{i.Machine.Node}
	for _, hold := range i.Holds {
		nodes = append(nodes, hold.Node)
	}
	for _, v := range i.Volumes {
		nodes = append(nodes, v.Retrying...)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// Scope is what the next snapshot must cover besides, if need be from a cache.
func (i Intent) Scope() snapshot.Scope {
	if i.Rollout != nil {
		key := i.Rollout.Deployment
		return snapshot.Scope{Namespace: key.Namespace, Targets: []snapshot.Target{{Kind: snapshot.KindDeployments, Key: key}}}
	}
	targets := []snapshot.Target{{Kind: snapshot.KindNodes, Key: snapshot.Key{Name: i.Machine.Node}}}
	for _, v := range i.Volumes {
		if v.Claim.Name != "" {
			targets = append(targets, snapshot.Target{Kind: snapshot.KindClaims, Key: v.Claim})
		}
	}
	return snapshot.Scope{Targets: targets}
}

// Subject names what the intent is about, as TYPE/NAME.
func (i Intent) Subject() string {
	if i.Rollout != nil {
		return "deployment/" + i.Rollout.Deployment.String()
	}
	return "node/" + i.Machine.Node
}

// HoldTaint is the key of the intent's taint. Each intent has its own, so that
// one never lifts another's.
func (i Intent) HoldTaint() string { return snapshot.HoldTaintPrefix + digest(i.Name) }
