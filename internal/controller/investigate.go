package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/plan"
	"unmoor.io/unmoor/internal/snapshot"
)

const (
	firstPause, longestPause = 10 * time.Second, 2 * time.Minute
	// setbackPause follows a repair that failed, whatever changes: its own steps are changes too.
	setbackPause = 3 * time.Second
)

// incident is a subject as one investigation finds it.
type incident struct {
	subject  subject
	targets  []snapshot.Target
	journals []plan.Intent
	// silence is for how long the subject's node has been overdue or more, or 0.
	silence time.Duration
	posture posture
	// unanswered is set when a finding may be missing only because its provider failed.
	unanswered bool
	// state changes whenever a new look could end differently.
	state string
	*history
}

// history is what one investigation leaves to the next.
type history struct {
	// machines holds the answers about a silent node's machine.
	machines map[string]snapshot.MachineFact
	pollAt   time.Time

	lastState          string
	pause              time.Duration
	retryAt, notBefore time.Time
}

// investigate deals with one subject, and returns when to come back.
func (t *term) investigate(ctx context.Context, s subject) time.Duration {
	in := &incident{subject: s}
	var blind bool
	t.mirror.Read(func(v mirror.View) {
		blind = v.Stale() != nil || t.tooEarlyToClose(v, s)
		t.gather(v, in)
	})
	if blind {
		return time.Second
	}
	if len(in.targets) == 0 && len(in.journals) == 0 {
		t.settle(in, nil)
		t.docket.forget(s)
		return 0
	}
	in.history = t.docket.historyOf(s)
	if err := t.pollMachine(ctx, in); err != nil {
		return time.Second
	}
	if state := in.state + describePower(in.machines); state != in.lastState {
		in.lastState, in.pause, in.retryAt = state, 0, in.notBefore
	}
	if !time.Now().Before(in.retryAt) {
		t.handle(ctx, in)
		in.pause = min(max(2*in.pause, firstPause), longestPause)
		if in.silence > 0 {
			// What stands in the way may be on another node, whose changes do not lead here.
			in.pause = min(in.pause, steadyPoll)
		}
		in.retryAt = time.Now().Add(in.pause)
		if in.lastState == "" {
			in.retryAt = in.notBefore
		}
	}
	next := in.retryAt
	if !in.pollAt.IsZero() && in.pollAt.Before(next) {
		next = in.pollAt
	}
	return max(time.Until(next), time.Millisecond)
}

// tooEarlyToClose reports whether an open Recovery is about a node that only looks
// well because this replica has just begun to listen.
func (t *term) tooEarlyToClose(v mirror.View, s subject) bool {
	node := v.Nodes.Named(s.node())
	return node != nil && node.IsReady() && v.IsUnheard(node.Name) && t.hasOpen(s, isDeadNode)
}

func (t *term) hasOpen(s subject, matches func(v1alpha1.Cause) bool) bool {
	return slices.ContainsFunc(t.book.Of(string(s)), func(r *v1alpha1.Recovery) bool { return r.Status.Finished == nil && matches(r.Status.Cause) })
}

// needsProvider reports whether the cause can leave no trace in the objects.
func needsProvider(cause v1alpha1.Cause) bool {
	return cause == v1alpha1.CauseDanglingAttachment || cause == v1alpha1.CausePhantomAttachment || cause == v1alpha1.CauseStaleLock
}

// setback holds the next attempt back for a moment. If again is set, that is all it waits for.
func (h *history) setback(again bool) {
	if h.notBefore = time.Now().Add(setbackPause); again {
		h.lastState = ""
	}
}

func (t *term) gather(v mirror.View, in *incident) {
	listed := t.docket.of(in.subject)
	in.targets = slices.Collect(maps.Keys(listed))
	in.posture = t.standing.get()
	in.posture.paused = t.isPaused(v)
	var state strings.Builder
	if name := in.subject.node(); name != "" && t.selectsNode(v, name) {
		in.journals = slices.DeleteFunc(v.JournalsOf(name), func(j plan.Intent) bool { return !t.selectsJournal(v, j) })
		if v.IsSilent(name) {
			in.silence = v.At.Sub(v.NodeLease(name).Seen)
			in.targets = append(in.targets, slices.DeleteFunc(v.TargetsOn(name), func(target snapshot.Target) bool { return !t.selects(v, target) })...)
		}
		if node := v.Nodes.Named(name); node != nil {
			fmt.Fprintln(&state, node.UID, node.Ready, node.BootID, node.Annotations, in.silence > 0, foreignTaints(node))
		}
	}
	in.targets = mirror.SortTargets(in.targets)
	for _, target := range in.targets {
		fmt.Fprintln(&state, target, listed[target].apparent)
	}
	for _, journal := range in.journals {
		fmt.Fprintln(&state, journal.Name, journal.Unfinished())
	}
	for _, r := range t.book.Of(string(in.subject)) {
		if stored := v.Recovery(r.Name); stored != nil && stored.Spec.Approval != nil {
			fmt.Fprintln(&state, *stored.Spec.Approval)
		}
	}
	fmt.Fprintln(&state, in.posture.paused, in.posture.standDown == tooManySilent, in.posture.isCalm())
	in.state = state.String()
}

func foreignTaints(node *snapshot.Node) (keys []string) {
	for _, taint := range node.Taints {
		if !strings.HasPrefix(taint.Key, snapshot.HoldTaintPrefix) {
			keys = append(keys, taint.Key)
		}
	}
	return keys
}

func (t *term) selectsJournal(v mirror.View, journal plan.Intent) bool {
	return len(journal.Volumes) == 0 ||
		slices.ContainsFunc(journal.Volumes, func(volume plan.Volume) bool { return t.selectsNamespace(v, volume.Claim.Namespace) })
}

// handle diagnoses with the providers' answers, and sees to each piece of work that results.
func (t *term) handle(ctx context.Context, in *incident) {
	answers := t.consult(ctx, in)
	in.unanswered = answers.lackADisk() && t.hasOpen(in.subject, needsProvider)
	var works []*work
	t.mirror.Read(func(v mirror.View) {
		v.Disks, v.Machines = answers.Disks, answers.Machines
		findings := t.sortOut(v, in, t.diagnose(v, slices.DeleteFunc(slices.Clone(in.targets), func(target snapshot.Target) bool { return !t.selects(v, target) })...))
		for _, f := range findings {
			t.events.stuck(v, f)
		}
		works = t.planWork(v, in, findings)
	})
	var busy []string
	for _, w := range works {
		// A journal is gone through once: the intent from the findings takes it in when it runs.
		if !slices.Contains(busy, w.intent.Name) && t.attempt(ctx, in, w) {
			busy = append(busy, w.intent.Name)
		}
	}
	if ctx.Err() == nil && !in.unanswered {
		t.settle(in, works)
	}
}

// sortOut brings the docket up to date, and returns the findings that belong to the subject.
func (t *term) sortOut(v mirror.View, in *incident, findings []v1alpha1.Finding) (own []v1alpha1.Finding) {
	stuck := map[snapshot.Target]bool{}
	for _, f := range findings {
		target, s := targetOf(f.Claim, f.Volume), subjectOf(v, f)
		stuck[target] = true
		t.docket.confirm(target, s, f.Cause)
		if s == in.subject {
			own = append(own, f)
		} else {
			t.subjects.Add(s)
		}
	}
	for _, target := range in.targets {
		if !stuck[target] && !in.unanswered {
			t.docket.dismiss(target, in.subject)
		}
	}
	return own
}
