package plan

import (
	"slices"
	"strings"
	"testing"
)

func TestAStepIsInTheHistoryBeforeItIsTaken(t *testing.T) {
	x := newScene(t, ebs)
	var stored []Entry
	x.after[RemovePods] = func() { stored = Journals(x.s)[0].History }
	x.play()
	if len(stored) != 3 || stored[1].Unconfirmed || stored[2].Action != RemovePods || !stored[2].Unconfirmed || stored[2].Proof == nil {
		t.Errorf("a run that was killed after the force-delete would leave %+v", stored)
	}
	if len(x.intent.History) != len(x.steps) || slices.ContainsFunc(x.intent.History, func(e Entry) bool { return e.Unconfirmed }) {
		t.Errorf("after %d steps the history is %+v", len(x.steps), x.intent.History)
	}
}

func TestAFailedStepStaysInTheHistoryOnlyIfItMayHaveHappened(t *testing.T) {
	for outcome, want := range map[Outcome]bool{Rejected: false, Busy: false, Unknown: true} {
		x := newScene(t, ebs)
		x.forgotten()
		x.outcome = outcome
		x.play()
		if got := slices.ContainsFunc(x.intent.History, func(e Entry) bool { return e.Action == Detach }); got != want {
			t.Errorf("after outcome %d the detach is in the history: %t", outcome, got)
		}
	}
}

func TestATimeoutSaysWhetherTheProviderStoodInTheWay(t *testing.T) {
	for outcome, want := range map[Outcome]bool{Busy: true, Unknown: false} {
		x := newScene(t, ebs)
		x.forgotten()
		x.outcome = outcome
		x.play()
		if len(x.refusals) != 1 || strings.Contains(x.refusals[0].WouldCount, "what the provider objects to") != want {
			t.Errorf("after calls that end %v: %+v", outcome, x.refusals)
		}
	}
}
