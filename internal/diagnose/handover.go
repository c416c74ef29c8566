package diagnose

import (
	"time"

	api "unmoor.io/unmoor/api/v1alpha1"
)

// handover opens the note for a move that is still within its time.
func (x *subject) handover(w *waiter, h *hold, deadline time.Time) *draft {
	d := x.open(api.CauseHandover, w, h)
	d.needsPrecedents()
	d.waitUntil(deadline)
	return d
}

func (d *draft) waitUntil(deadline time.Time) {
	d.ClearsBy = deadline
	d.advise("Wait until %s. If it has not cleared by then, diagnose again.", clockTime(deadline))
	d.avoid("Do not force-delete the pod or detach the volume: a normal move takes this long.")
}

// youngWarning notes a waiter that has drawn a warning but is not yet overdue.
func (x *subject) youngWarning(w *waiter) *draft {
	deadline := latest(x.clock(w).Add(patience), x.lastChange(w).Add(settling))
	said := x.warning(w)
	if said == nil || !x.At.Before(deadline) {
		return nil
	}
	d := x.handover(w, nil, deadline)
	d.restOn(said)
	d.say("Pod %s has waited %s for %s and has drawn a warning. It is too early to call it stuck.", w.Key(), x.age(w.since), x.name())
	return d
}

// warning returns the latest complaint about the waiter's volume, or nil.
func (x *subject) warning(w *waiter) *complaint {
	switch {
	case len(w.mountErrors) > 0:
		return &w.mountErrors[0]
	case w.attachError != nil:
		return w.attachError
	case w.multiAttach != nil:
		return &complaint{source: eventSource(w.multiAttach), text: w.multiAttach.Message, at: w.multiAttach.Last}
	}
	if said := x.schedulerOn(w); said != nil && said.Cause != "" && (x.claim == nil || x.pending()) {
		return said
	}
	return nil
}
