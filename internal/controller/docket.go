package controller

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/plan"
	"unmoor.io/unmoor/internal/snapshot"
)

// subject is what one investigation is about: an intent's subject, or else a single volume.
type subject string

func nodeSubject(name string) subject { return subject("node/" + name) }

// node returns the node's name, or "".
func (s subject) node() string {
	if name, found := strings.CutPrefix(string(s), "node/"); found {
		return name
	}
	return ""
}

func targetOf(claim, volume string) snapshot.Target {
	if claim != "" {
		return snapshot.Target{Kind: snapshot.KindClaims, Key: snapshot.ParseKey(claim)}
	}
	return snapshot.Target{Kind: snapshot.KindVolumes, Key: snapshot.Key{Name: volume}}
}

// subjectOf brings together the findings that one intent would repair.
func subjectOf(v mirror.View, f v1alpha1.Finding) subject {
	if isDeadNode(f.Cause) {
		return nodeSubject(f.HolderNode)
	}
	if plan.Repairs(f.Cause) {
		// Begin would search every Lease for a journal, which the subject does not depend on.
		s := *v.Snapshot
		s.Leases = &snapshot.Table[*snapshot.Lease]{}
		if intents, _ := plan.Begin(&s, []v1alpha1.Finding{f}); len(intents) > 0 {
			return subject(intents[0].Subject())
		}
	}
	target := targetOf(f.Claim, f.Volume)
	return subject(string(target.Kind) + "/" + target.Key.String())
}

func isDeadNode(cause v1alpha1.Cause) bool {
	return cause == v1alpha1.CauseNodeDown || cause == v1alpha1.CauseNodeGone
}

// docket lists the stuck volumes by subject. Triage enters them; only an investigation,
// which has heard the providers too, moves or removes them.
type docket struct {
	mu        sync.Mutex
	subjects  map[snapshot.Target]subject
	entries   map[subject]map[snapshot.Target]entry
	histories map[subject]*history
}

type entry struct {
	apparent impression
	// confirmed is the cause according to the last investigation.
	confirmed v1alpha1.Cause
}

// impression is what the objects alone say of a volume. The zero value is nothing wrong.
type impression struct {
	cause     v1alpha1.Cause
	offLimits bool
}

func newDocket() *docket {
	return &docket{subjects: map[snapshot.Target]subject{}, entries: map[subject]map[snapshot.Target]entry{}, histories: map[subject]*history{}}
}

// note records what triage saw. It returns the subject that should hear of it, or "".
func (d *docket) note(target snapshot.Target, s subject, seen impression) subject {
	d.mu.Lock()
	defer d.mu.Unlock()
	if current, listed := d.subjects[target]; listed {
		s = current
	}
	e := d.entries[s][target]
	if e.apparent == seen {
		return ""
	}
	e.apparent = seen
	d.put(target, s, e)
	return s
}

// confirm records an investigation's finding.
func (d *docket) confirm(target snapshot.Target, s subject, cause v1alpha1.Cause) {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.take(target)
	e.confirmed = cause
	d.put(target, s, e)
}

// dismiss removes the target if it is listed under the subject.
func (d *docket) dismiss(target snapshot.Target, s subject) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.subjects[target] == s {
		d.take(target)
	}
}

func (d *docket) put(target snapshot.Target, s subject, e entry) {
	if d.entries[s] == nil {
		d.entries[s] = map[snapshot.Target]entry{}
	}
	d.subjects[target], d.entries[s][target] = s, e
}

func (d *docket) take(target snapshot.Target) entry {
	s := d.subjects[target]
	e := d.entries[s][target]
	delete(d.subjects, target)
	if delete(d.entries[s], target); len(d.entries[s]) == 0 {
		delete(d.entries, s)
	}
	return e
}

func (d *docket) of(s subject) map[snapshot.Target]entry {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.entries[s])
}

func (d *docket) allSubjects() []subject {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.histories))
}

func (d *docket) countByCause() map[v1alpha1.Cause]int {
	d.mu.Lock()
	defer d.mu.Unlock()
	counts := map[v1alpha1.Cause]int{}
	for _, entries := range d.entries {
		for _, e := range entries {
			counts[e.confirmed]++
		}
	}
	return counts
}

// historyOf returns what only the subject's current investigation may use.
func (d *docket) historyOf(s subject) *history {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.histories[s] == nil {
		d.histories[s] = &history{}
	}
	return d.histories[s]
}

func (d *docket) forget(s subject) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.histories, s)
}
