package controller

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/controller/record"
	"unmoor.io/unmoor/internal/plan"
)

// work is an intent, and how far the controller may go with it.
type work struct {
	intent plan.Intent
	mode   Mode
	// findings is empty for work that an earlier run began.
	findings []v1alpha1.Finding
	// excluded explains the subject's other findings, and why the mode is lower than was set.
	excluded []plan.Refusal
	// tidying is set when there is nothing to do but lift holds and fences.
	tidying bool
}

func (w *work) key() record.Key {
	return record.Key{Subject: w.intent.Subject(), Journal: w.intent.Name}
}

func (w *work) isAboutADeadNode() bool { return len(w.findings) > 0 && isDeadNode(w.findings[0].Cause) }

// planWork turns findings into intents, and adds the journals that others left. A machine
// has one plan at a time, so findings with a bolder mode go first and the rest wait.
func (t *term) planWork(v mirror.View, in *incident, findings []v1alpha1.Finding) (works []*work) {
	chosen, mode, excluded := t.choose(v, findings)
	if len(chosen) > 0 {
		intents, _ := plan.Begin(v.Snapshot, chosen)
		for _, intent := range intents {
			own := slices.DeleteFunc(slices.Clone(chosen), func(f v1alpha1.Finding) bool {
				return !slices.ContainsFunc(intent.Volumes, func(volume plan.Volume) bool { return volume.Name == f.Volume })
			})
			works = append(works, &work{intent: intent, mode: mode, findings: own, excluded: excluded})
		}
	}
	for _, journal := range in.journals {
		w := &work{intent: journal, mode: t.journalMode(journal), tidying: !journal.Unfinished()}
		switch i := slices.IndexFunc(works, func(o *work) bool { return o.intent.Name == journal.Name }); {
		case i < 0 || w.tidying:
			works = append(works, w)
		case bolder(w.mode, works[i].mode) > 0:
			works[i] = w
		default:
			// Running the new intent would carry on the journal's volumes too.
			works[i].mode = w.mode
		}
	}
	return works
}

// choose returns the repairable findings that have the boldest mode.
func (t *term) choose(v mirror.View, findings []v1alpha1.Finding) (chosen []v1alpha1.Finding, boldest Mode, excluded []plan.Refusal) {
	byMode := map[Mode][]v1alpha1.Finding{}
	objected := map[string]bool{}
	boldest = Observe
	for _, f := range findings {
		if !plan.Repairs(f.Cause) {
			continue
		}
		mode := t.settings.modeOf(f.Cause)
		if why := t.objectToFinding(v, f); why != nil {
			why.Volumes = []string{cmp.Or(f.Claim, f.Volume)}
			mode, excluded, objected[f.Volume] = Observe, append(excluded, *why), true
		}
		byMode[mode], boldest = append(byMode[mode], f), slices.MaxFunc([]Mode{mode, boldest}, bolder)
	}
	for _, mode := range []Mode{Observe, Approve}[:boldest.boldness()] {
		for _, f := range byMode[mode] {
			if !objected[f.Volume] {
				excluded = append(excluded, plan.Refusal{
					Code: notAllowed, Volumes: []string{cmp.Or(f.Claim, f.Volume)},
					Reason: fmt.Sprintf("the mode for %s is %s", f.Cause, mode), WouldCount: "a person running unmoor fix",
				})
			}
		}
	}
	return byMode[boldest], boldest, excluded
}

// journalMode is the most cautious mode among the volumes that the journal is at work on.
func (t *term) journalMode(journal plan.Intent) Mode {
	modes := []Mode{Auto}
	if !t.settings.writesJournals() {
		return Observe
	}
	for _, volume := range journal.Volumes {
		if volume.Stage != plan.Closed {
			modes = append(modes, t.settings.modeOf(volume.Cause))
		}
	}
	return slices.MinFunc(modes, bolder)
}

// coolingUntil returns until when a node that keeps dying is left alone. Work that has begun is always finished.
func (t *term) coolingUntil(w *work) time.Time {
	const flaps = 2
	open := t.book.Open(w.key())
	if !w.isAboutADeadNode() || open != nil && len(open.Status.Steps) > 0 {
		return time.Time{}
	}
	var ends []time.Time
	for _, r := range t.book.Of(w.intent.Subject()) {
		if reason, _ := record.State(r); reason == v1alpha1.ReasonRepaired && isDeadNode(r.Status.Cause) {
			ends = append(ends, r.Status.Finished.Add(t.settings.CoolDown))
		}
	}
	if len(ends) < flaps {
		return time.Time{}
	}
	return ends[len(ends)-flaps]
}
