package controller

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/plan"
)

// PauseAnnotation on the controller's namespace stops all repairs while it is set.
const PauseAnnotation = "unmoor.io/paused"

// The reasons to stand down, as the metric spells them.
const (
	staleView     = "stale-view"
	tooManySilent = "too-many-silent"
)

// standing is whether the controller as a whole may act.
type standing struct {
	current atomic.Pointer[posture]
	// doubt is the last failure to confirm that a node is silent.
	doubt atomic.Pointer[doubt]
}

type posture struct {
	paused bool
	// standDown is empty, or the reason that why spells out.
	standDown string
	why       plan.Refusal
	// calmAt is when a running machine may be cut off again, or zero if it may be now.
	calmAt time.Time
}

// stragglers is how long fencing stays off after a stand-down. Nodes come back from a partition
// one by one, and the last of them looks like a lone lost node whose fence delay is long past.
const stragglers = time.Minute

func (p posture) isCalm() bool { return p.calmAt.IsZero() }

type doubt struct {
	at  time.Time
	err error
}

func (s *standing) get() posture {
	if p := s.current.Load(); p != nil {
		return *p
	}
	return posture{}
}

func (c *Controller) isPaused(v mirror.View) bool {
	value := v.Namespace(c.settings.Namespace).Annotations[PauseAnnotation]
	return value != "" && value != "false"
}

func (t *term) posture(v mirror.View, before posture) posture {
	const doubtLife = 5 * time.Second
	p := posture{paused: t.isPaused(v)}
	stale := v.Stale()
	if d := t.standing.doubt.Load(); stale == nil && d != nil && v.At.Sub(d.at) < doubtLife {
		stale = d.err
	}
	var tooMany *plan.Refusal
	if len(v.Silent()) > 1 {
		tooMany = plan.TooManySilent(v.Snapshot, plan.Policy{MaxSilentPercent: t.settings.MaxSilentPercent})
	}
	switch {
	case stale != nil:
		p.standDown, p.why = staleView, plan.Refusal{Code: plan.StoodDown, Reason: stale.Error(), WouldCount: "a current view of the cluster"}
	case tooMany != nil:
		p.standDown, p.why = tooManySilent, *tooMany
	}
	// An outage costs the leadership, so a term may begin when the stand-down for it would be over.
	switch calmAt := slices.MaxFunc([]time.Time{before.calmAt, v.WholeSince().Add(stragglers)}, time.Time.Compare); {
	case p.standDown != "":
		p.calmAt = v.At.Add(stragglers)
	case v.At.Before(calmAt):
		p.calmAt = calmAt
	}
	return p
}

// checkStanding makes a stand-down loud, and gets work going again after one.
func (t *term) checkStanding(context.Context) {
	var now posture
	before := t.standing.get()
	t.mirror.Read(func(v mirror.View) { now = t.posture(v, before) })
	t.standing.current.Store(&now)
	if now.standDown == before.standDown && now.paused == before.paused {
		return
	}
	namespace := &corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Namespace: t.settings.Namespace, Name: t.settings.Namespace}
	switch {
	case now.standDown != "":
		t.log.Error(nil, "Standing down: nothing will be repaired", "reason", now.standDown, "detail", now.why.Reason)
		t.events.post(namespace, corev1.EventTypeWarning, "StoodDown", now.standDown, "unmoor repairs nothing: "+now.why.Reason)
	case now.paused:
		t.log.Info("Paused")
		t.events.post(namespace, corev1.EventTypeWarning, "Paused", "pause", "unmoor repairs nothing while the namespace has the annotation "+PauseAnnotation)
	default:
		t.log.Info("At work again")
		t.events.post(namespace, corev1.EventTypeNormal, "Resumed", "resume", "unmoor is at work again")
	}
	for _, s := range t.docket.allSubjects() {
		t.subjects.Add(s)
	}
}
