package controller

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/controller/record"
	"unmoor.io/unmoor/internal/plan"
	"unmoor.io/unmoor/internal/repair"
	"unmoor.io/unmoor/internal/snapshot"
)

func (r *rig) wantStandDown(when, want string) {
	r.t.Helper()
	if got := r.standing.get().standDown; got != want {
		r.t.Errorf("%s, the stand-down is %q, want %q", when, got, want)
	}
}

func (r *rig) wantState(w *work, want string) {
	r.t.Helper()
	if got, message := record.State(r.book.Open(w.key())); got != want {
		r.t.Errorf("the Recovery is %s (%s), want %s", got, message, want)
	}
}

func TestStandDown(t *testing.T) {
	settings := inMode(Auto)
	settings.Fence, settings.PowerOff = true, true
	withRig(t, settings, func(r *rig) {
		r.pass(time.Minute, 1, 2)
		r.wantStandDown("with one node of three silent", "")
		r.pass(15*time.Second, 2)
		r.wantStandDown("with two", tooManySilent)
		if len(r.posted.Events) != 1 || !strings.HasPrefix(<-r.posted.Events, "Warning StoodDown") {
			r.t.Error("a stand-down is not announced, once")
		}

		w := r.works()[0]
		if r.attempt(r.t.Context(), &incident{posture: r.standing.get(), history: &history{}}, w) {
			r.t.Error("it works during a stand-down")
		}
		r.wantState(w, v1alpha1.ReasonStoodDown)

		r.pass(stragglers-2*time.Second, 1, 2)
		r.wantStandDown("when one has come back", "")
		if p := r.policy(Auto, r.standing.get()); p.Fence || p.PowerOff {
			r.t.Error("the last node to come back would be cut off")
		}
		r.pass(3*time.Second, 1, 2)
		if p := r.policy(Auto, r.standing.get()); !p.Fence || !p.PowerOff {
			r.t.Error("fencing stays off")
		}
	})
}

func TestCoolDown(t *testing.T) {
	withRig(t, inMode(Auto), func(r *rig) {
		a := &attempt{term: r.term, work: r.works()[0]}
		cooling := func() bool {
			reason, _ := a.holdBack(&plan.Preview{}, nil)
			return reason == v1alpha1.ReasonCoolingDown
		}
		for _, outcome := range []string{v1alpha1.ReasonRepaired, v1alpha1.ReasonCleared, v1alpha1.ReasonRepaired} {
			if cooling() {
				r.t.Fatal("it cools down before the second evacuation")
			}
			a.report(outcome, "", nil)
			time.Sleep(time.Minute)
		}
		if time.Sleep(6 * time.Minute); !cooling() {
			r.t.Error("no cool-down 9 minutes after the first of two evacuations")
		}
		if time.Sleep(time.Minute); cooling() {
			r.t.Error("the cool-down outlasts its 10 minutes")
		}
	})
}

// observedCluster fails every job at its first read, which it announces.
type observedCluster struct {
	repair.Cluster
	read chan struct{}
}

func (c observedCluster) Observe(context.Context, plan.Intent) (*snapshot.Snapshot, error) {
	c.read <- struct{}{}
	return nil, repair.ErrRefused
}

func TestRecoveriesBeyondTheCapWaitTheirTurn(t *testing.T) {
	withRig(t, inMode(Auto), func(r *rig) {
		for range r.settings.MaxConcurrent {
			r.slots <- struct{}{}
		}
		world := observedCluster{read: make(chan struct{}, 1)}
		a := &attempt{term: r.term, work: r.works()[0], in: &incident{history: &history{}}, job: &repair.Job{Cluster: world, Clock: repair.RealClock(time.Now)}}
		go a.run(r.t.Context())
		time.Sleep(time.Minute)
		if r.wantState(a.work, v1alpha1.ReasonQueued); len(world.read) > 0 {
			r.t.Error("it ran with every slot taken")
		}
		<-r.slots
		synctest.Wait()
		if r.wantState(a.work, v1alpha1.ReasonFailed); len(world.read) == 0 || len(r.slots) != r.settings.MaxConcurrent-1 {
			r.t.Error("it did not take the free slot, and give it back")
		}
	})
}

func TestAJobIsStoppedBetweenSteps(t *testing.T) {
	settings := inMode(Auto)
	settings.Namespace = "team-000"
	withRig(t, settings, func(r *rig) {
		w := r.works()[0]
		a := &attempt{term: r.term, work: w, job: &repair.Job{Intent: w.intent, Policy: plan.Policy{Approved: &plan.Preview{}}}}
		for _, c := range []struct {
			key, value string
			want       error
		}{{PauseAnnotation, "false", nil}, {PauseAnnotation, "true", errPaused}, {snapshot.OptOutAnnotation, "true", errWithdrawn}} {
			r.annotate(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: settings.Namespace}}, c.key, c.value)
			if _, err := a.background(r.t.Context(), w.intent.Scope()); !errors.Is(err, c.want) || err != nil && !errors.Is(err, repair.ErrRefused) {
				r.t.Errorf("with %s=%s: got %v, want %v", c.key, c.value, err, c.want)
			}
		}
	})
}

func TestASlowClockIsNotADeadNode(t *testing.T) {
	withRig(t, inMode(Auto), func(r *rig) {
		// A Lease that is new to the mirror has only the node's own time on it.
		slow := r.size.Lease(1)
		r.must(r.client.Delete(r.t.Context(), slow))
		slow.ResourceVersion, slow.Spec.RenewTime = "", new(metav1.NewMicroTime(time.Now().Add(-time.Hour)))
		r.must(r.client.Create(r.t.Context(), slow))
		stuck := func() (stuck bool) {
			r.mirror.Read(func(v mirror.View) { stuck = len(r.diagnose(v, r.target(1))) > 0 })
			return stuck
		}
		if r.pass(5*time.Second, 2); stuck() {
			r.t.Error("a node is down before it has missed a renewal")
		}
		if r.pass(time.Minute, 2); !stuck() {
			r.t.Error("a node that has is not")
		}
	})
}
