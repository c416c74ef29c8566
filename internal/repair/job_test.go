package repair

import (
	"context"
	"testing"
	"time"

	"unmoor.io/unmoor/internal/plan"
	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/snapshot"
)

// dozing is a world in which the process is paused while it writes the journal.
// Its contexts never expire, as on a laptop that has slept.
type dozing struct {
	Cluster
	provider.Backend
	now   time.Time
	pause time.Duration
	calls int
}

func (w *dozing) Now() time.Time { return w.now }

func (*dozing) Sleep(context.Context, time.Duration) error { return nil }

func (*dozing) WithTimeout(ctx context.Context, _ time.Duration) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

func (w *dozing) WriteJournal(context.Context, plan.Intent) (string, error) {
	w.now = w.now.Add(w.pause)
	return "1", nil
}

func (w *dozing) called() error {
	w.calls++
	return nil
}

func (w *dozing) Apply(context.Context, plan.Step) error           { return w.called() }
func (w *dozing) Cut(context.Context, provider.Cut) error          { return w.called() }
func (w *dozing) Restore(context.Context, provider.Cut) error      { return w.called() }
func (w *dozing) PowerOff(context.Context, snapshot.Machine) error { return w.called() }

func TestAnOldDecisionIsNotActedOn(t *testing.T) {
	for _, action := range []plan.Action{plan.Detach, plan.Fence, plan.Unfence, plan.PowerOff, plan.RemovePods} {
		for _, c := range []struct {
			read, pause time.Duration
			calls       int
		}{
			{0, 29 * time.Second, 1},
			{0, 31 * time.Second, 0},
			{16 * time.Second, 16 * time.Second, 0},
		} {
			s := snapshot.New()
			s.At = time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
			w := &dozing{now: s.At.Add(c.read), pause: c.pause}
			job := Job{Cluster: w, Providers: w, Clock: w}
			ended, err := job.carryOut(t.Context(), s, plan.Decision{Kind: plan.Act, Journal: plan.WriteJournal, Step: plan.Step{Action: action}})
			if ended || err != nil || w.calls != c.calls {
				t.Errorf("%s after a read of %s and a pause of %s: %d calls, want %d (ended: %t, error: %v)", action, c.read, c.pause, w.calls, c.calls, ended, err)
			}
		}
	}
}
