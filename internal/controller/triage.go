package controller

import (
	"context"
	"slices"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/snapshot"
)

// triage diagnoses one volume from the mirror alone, and passes on what is stuck.
func (t *term) triage(_ context.Context, target snapshot.Target) (again time.Duration) {
	t.metrics.diagnoses.Inc()
	var s subject
	var seen impression
	t.mirror.Read(func(v mirror.View) {
		if !t.selects(v, target) {
			return
		}
		again = whenItMayBeStuck(v, target)
		for _, f := range t.diagnose(v, target) {
			s, seen = subjectOf(v, f), impression{f.Cause, t.objectToFinding(v, f) != nil}
		}
	})
	if s = t.docket.note(target, s, seen); s != "" {
		t.subjects.Add(s)
	}
	return again
}

// diagnose leaves out notes, and what is not this controller's business.
func (t *term) diagnose(v mirror.View, targets ...snapshot.Target) []v1alpha1.Finding {
	return slices.DeleteFunc(diagnose.Volumes(v.Snapshot, targets...), func(f v1alpha1.Finding) bool {
		node := v.Nodes.Named(f.HolderNode)
		// Until its first renewal is seen, a Lease shows the node's own clock, which may be slow.
		slowClock := f.Cause == v1alpha1.CauseNodeDown && node != nil && node.IsReady() && !v.IsSilent(node.Name)
		return f.Cause.IsNote() || slowClock || !t.selectsNode(v, f.HolderNode)
	})
}

// whenItMayBeStuck returns when to look again at a volume that is in motion, since
// getting stuck is the absence of a change. It returns 0 for one at rest.
func whenItMayBeStuck(v mirror.View, target snapshot.Target) time.Duration {
	const young, soon, later = 3 * time.Minute, 2 * time.Second, time.Minute
	var began []time.Time
	volume := target.Key.Name
	if target.Kind == snapshot.KindClaims {
		volume = ""
		if claim := v.Claims.Get(target.Key); claim != nil {
			volume, began = claim.Volume, append(began, claim.Deleted)
		}
		for _, pod := range v.PodsUsing(target.Key) {
			if began = append(began, pod.Deleted); pod.Waiting() {
				began = append(began, pod.Created, pod.Scheduled)
			}
		}
	}
	if pv := v.Volumes.Named(volume); pv != nil {
		began = append(began, pv.Deleted)
	}
	for _, attachment := range v.AttachmentsOf(volume) {
		if began = append(began, attachment.Deleted); !attachment.Attached {
			began = append(began, attachment.Created)
		}
	}
	switch last := slices.MaxFunc(append(began, time.Time{}), time.Time.Compare); {
	case last.IsZero():
		return 0
	case v.At.Sub(last) < young:
		return soon
	}
	return later
}
