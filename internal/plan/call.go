package plan

import (
	"fmt"
	"slices"
	"time"

	"unmoor.io/unmoor/internal/snapshot"
)

// Outcome is how a step ended.
type Outcome int

// The outcomes. The zero value assumes the worst: the step may still be happening.
const (
	Unknown Outcome = iota
	Succeeded
	// Outdated means that a precondition failed: the object changed after it was read.
	Outdated
	// Busy means that it did not happen, and may work shortly.
	Busy
	// Rejected means that it did not happen, and will not.
	Rejected
)

// maxSetbacks bounds how often steps may fail in a row without being rejected.
const maxSetbacks = 30

// Record returns the intent after a step ended at the given time.
func (i Intent) Record(step Step, outcome Outcome, detail string, at time.Time) Intent {
	i = i.clone()
	if step.Action.AtProvider() {
		i.recordCall(step, outcome, at)
	} else if step.Action == DeleteAttachment && outcome != Succeeded && outcome != Unknown {
		i.undoCut(step)
	}
	if outcome == Outdated || outcome == Rejected {
		i.forgetPending(step)
	}
	i.closeEntry(outcome)
	switch outcome {
	case Succeeded:
		i.setbacks = 0
	case Busy:
		i.busyWith = detail
	default:
		if i.setbacks++; outcome == Rejected || i.setbacks >= maxSetbacks {
			i.fail(step, detail)
		}
	}
	return i
}

// forgetPending notes that a write to the API server is no longer on its way.
func (i *Intent) forgetPending(step Step) {
	for n := range i.Holds {
		if hold := &i.Holds[n]; step.Action == HoldNode && hold.Node == step.Node {
			hold.Pending = time.Time{}
		}
	}
	for n := range i.Volumes {
		if v := &i.Volumes[n]; step.Action == CreateAttachment && v.Disk.Key() == step.Disk.Key() {
			v.Adopting, v.Adopted = time.Time{}, false
		}
	}
}

func (i *Intent) fail(step Step, detail string) {
	why := refusal(StepFailed, fmt.Sprintf("could not %s: %s", step, detail), "removing that obstacle and running it again")
	if step.Action == Unfence || step.Action == LiftHold {
		i.cleanupFailure = why
	} else {
		i.failure = why
	}
}

func (i *Intent) recordCall(step Step, outcome Outcome, at time.Time) {
	i.changed = at
	if outcome != Succeeded {
		i.retryAt = at.Add(retryInterval)
	}
	if outcome == Unknown {
		return
	}
	if outcome == Succeeded && step.Action == Unfence {
		i.Fences = slices.DeleteFunc(i.Fences, func(b Block) bool { return b.is(step) })
	}
	// An answer to a repeat says nothing of the first sending; only a read does.
	if i.Call != nil && i.Call.Repeated {
		return
	}
	i.Call = nil
	switch {
	case step.Action == Unfence:
	case outcome == Succeeded:
		i.retryAt = at.Add(retryInterval) // reads lag behind writes
	case step.Action == Fence:
		// One that was set before, and is being set again, stays on record.
		i.Fences = slices.DeleteFunc(i.Fences, func(b Block) bool { return b.is(step) && b.Since.Equal(i.Beat) })
		i.undoCut(step)
	case step.Action == Detach:
		i.undoCut(step)
	}
}

func (b Block) is(step Step) bool {
	return b.Disk.Key() == step.Disk.Key() && slices.Equal(b.Addresses, step.Names)
}

// undoCut forgets a cut that certainly did not happen, so that the node is not held until it reboots for nothing.
func (i *Intent) undoCut(step Step) {
	anyCut := len(i.Fences) > 0
	for n := range i.Volumes {
		v := &i.Volumes[n]
		if v.Cut.Equal(i.Beat) && (v.Disk.Key() == step.Disk.Key() || step.Action == Fence) {
			v.Cut = time.Time{}
		}
		anyCut = anyCut || !v.Cut.IsZero()
	}
	for n := range i.Holds {
		if hold := &i.Holds[n]; !anyCut && hold.Node == step.Node && hold.Since.Equal(i.Beat) {
			hold.Until, hold.BootID = UntilFreed, ""
		}
	}
}

// call proposes a step at a provider, and writes it down first so that a crash
// leaves its outcome unknown rather than forgotten.
func (r *run) call(step Step, volumes ...*Volume) *Decision {
	if r.s.At.Before(r.retryAt) {
		if r.busyWith != "" {
			return wait("waiting to %s: %s", step, r.busyWith)
		}
		return wait("waiting to %s", step)
	}
	call := &Call{Action: step.Action, Disk: step.Disk, At: r.s.At}
	if earlier := r.Call; earlier != nil {
		repeats := earlier.Disk.Key() == step.Disk.Key() && (earlier.Action == step.Action || earlier.Action == Detach && step.Action == ForceDetach)
		if !repeats {
			return wait("waiting to learn the outcome of an earlier %s", earlier.Action)
		}
		call.Repeated = true
	}
	d := r.step(step, volumes...)
	if d.Kind == Act {
		r.Call, r.busyWith = call, ""
	}
	return d
}

// settleCall finds out how an unanswered call ended.
func (r *run) settleCall() *Decision {
	call := r.Call
	if call == nil {
		return nil
	}
	settled := call.At.Add(SettleTime)
	if r.s.At.Before(settled) {
		// An unfence that lands late would void a new fence, so it stays on record for the full time.
		if call.Action == Unfence {
			return nil
		}
		v := r.volumeOf(call.Disk)
		var about []*Volume
		if call.Action != PowerOff {
			about = append(about, v)
		}
		if d := r.poll(time.Time{}, about...); d != nil {
			return d
		}
		if !r.tookEffect(call, v) {
			return nil
		}
		r.Unsettled = settled
	}
	r.Call = nil
	return nil
}

func (r *run) volumeOf(disk snapshot.Disk) *Volume {
	for i := range r.Volumes {
		if r.Volumes[i].Disk.Key() == disk.Key() {
			return &r.Volumes[i]
		}
	}
	return &Volume{Disk: disk}
}

func (r *run) tookEffect(call *Call, v *Volume) bool {
	fact := r.diskFact(v)
	switch {
	case call.Action == PowerOff:
		return r.machineFact().IsOff()
	case fact.Trouble != "":
		return false
	case call.Action == Fence:
		return !slices.ContainsFunc(r.Fences, func(b Block) bool { return b.Disk.Key() == v.Disk.Key() && !containsAll(fact.Blocked, b.Addresses) })
	}
	return len(r.holdsOf(v, r.machineFor(v)).mine) == 0
}
