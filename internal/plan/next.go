// Package plan holds the safety rule: never two writers on one volume. Next looks
// at a snapshot and says the one thing to do now. It reads no clock, network or
// file, so the CLI, the controller and the simulator make the very same decisions.
//
// A volume goes through the stages of Stage in order. Every call starts again from
// the objects, so a run can stop anywhere and any other run can go on from the journal.
package plan

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.io/unmoor/internal/snapshot"
)

// Next returns what to do now. The caller passes Decision.Intent to the next call,
// with a snapshot read after the decision was carried out.
func Next(s *snapshot.Snapshot, intent Intent, policy Policy) Decision {
	r := &run{s: s, Intent: intent.clone(), policy: policy}
	if r.Rollout != nil {
		return r.decided(r.unblockRollout())
	}
	if d := r.followJournal(); d != nil {
		return r.decided(d)
	}
	d := r.work()
	if d == nil {
		d = r.finish()
	}
	r.lock(d)
	return r.decided(d)
}

// run is one call of Next. Its methods return nil to let the next rule speak.
type run struct {
	Intent
	s      *snapshot.Snapshot
	policy Policy
}

func (r *run) decided(d *Decision) Decision {
	if d.Kind == Wait && d.Reason != "" {
		r.waitingFor = d.Reason
	}
	if d.Kind == Act {
		r.openEntry(d.Step)
	}
	d.Intent = r.Intent
	return *d
}

// work moves the volumes towards Closed, and returns nil when none can move further.
func (r *run) work() *Decision {
	r.watchLease()
	if why := cmp.Or(r.interrupted(), r.staleView()); why != nil {
		r.refuse(why, r.open()...)
	}
	var waiting *Decision
	for _, stage := range []func() *Decision{r.settleCall, r.evacuate, r.detach, r.retryWaiters, r.liftHolds, r.awaitPods} {
		d := stage()
		if d.isUrgent() {
			return d
		}
		waiting = cmp.Or(waiting, d)
	}
	return waiting
}

// interrupted returns the failed step or the deadline that ends the work on the volumes.
func (r *run) interrupted() *Refusal {
	if r.failure != nil {
		return r.failure
	}
	if !r.policy.Deadline.IsZero() && r.s.At.After(r.policy.Deadline) {
		needs := "running it again, which goes on from here"
		if r.busyWith != "" && strings.HasSuffix(r.waitingFor, r.busyWith) {
			needs = "ending what the provider objects to (`unmoor diagnose` has advice), and " + needs
		}
		return refusal(TimedOut, "ran out of time: "+r.waitingFor, needs)
	}
	return nil
}

// staleView refuses to act on anything but uncached reads of what proofs rest on.
func (r *run) staleView() *Refusal {
	for _, kind := range []snapshot.Kind{snapshot.KindNodes, snapshot.KindLeases, snapshot.KindPods, snapshot.KindAttachments} {
		if reading := r.s.Coverage[kind]; !reading.Everywhere || reading.Cached {
			return refusal(StoodDown, "no current view of "+string(kind), "reading them straight from the API server")
		}
	}
	for _, kind := range []snapshot.Kind{snapshot.KindClaims, snapshot.KindVolumes} {
		if !r.s.Coverage.Sees(kind) {
			return refusal(StoodDown, "cannot read "+string(kind), "permission to read them in every namespace")
		}
	}
	return nil
}

// open returns the volumes that this run still works on.
func (r *run) open() []*Volume {
	var open []*Volume
	for i := range r.Volumes {
		if v := &r.Volumes[i]; v.Stage != Closed && !r.isRefused(v) {
			open = append(open, v)
		}
	}
	return open
}

// at returns the open volumes in the stage.
func (r *run) at(stage Stage) []*Volume {
	return slices.DeleteFunc(r.open(), func(v *Volume) bool { return v.Stage != stage })
}

func (r *run) isRefused(v *Volume) bool {
	_, refused := r.refused[v.Disk.Key()]
	return refused
}

// refuse ends this run's work on the volumes. The others carry on.
func (r *run) refuse(why *Refusal, volumes ...*Volume) {
	for _, v := range volumes {
		if !r.isRefused(v) {
			r.refused[v.Disk.Key()] = *why
		}
	}
}

// step proposes a change for the volumes, unless it goes beyond what was approved.
func (r *run) step(step Step, volumes ...*Volume) *Decision {
	if !r.policy.Approved.covers(step) {
		r.refuse(refusal(Changed, "things changed since the plan was approved: it would now "+step.String(), "approving a new plan"), volumes...)
		return again()
	}
	return &Decision{Kind: Act, Step: step}
}
