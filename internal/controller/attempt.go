package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/controller/record"
	"unmoor.io/unmoor/internal/plan"
	"unmoor.io/unmoor/internal/repair"
	"unmoor.io/unmoor/internal/snapshot"
)

// attempt is one go at one piece of work.
type attempt struct {
	*term
	*work
	in  *incident
	job *repair.Job
}

// attempt takes the work as far as is allowed, and reports whether its job ran.
func (t *term) attempt(ctx context.Context, in *incident, w *work) (ran bool) {
	a := &attempt{term: t, work: w, in: in}
	a.job = &repair.Job{
		Cluster: t.kube.Cluster(a.background, time.Now), Providers: t.providers, Clock: repair.RealClock(time.Now), Intent: w.intent, Report: a.progress,
		Policy: t.policy(w.mode, in.posture),
	}
	a.catchUp()
	switch {
	case w.tidying:
		return w.mode != Observe && !in.posture.paused && a.tidy(ctx)
	case in.posture.paused && w.mode != Observe:
		a.report(v1alpha1.ReasonPaused, errPaused.Error(), nil)
	case in.posture.standDown == tooManySilent && w.isAboutADeadNode() && len(in.journals) == 0:
		// The job would say the same, after reading each of those many nodes anew.
		a.refused([]plan.Refusal{in.posture.why})
	default:
		return a.prepare(ctx) && a.run(ctx)
	}
	return false
}

func (t *term) policy(mode Mode, p posture) plan.Policy {
	return plan.Policy{
		Actor: t.actor, Unattended: mode != Approve, MaxSilentPercent: t.settings.MaxSilentPercent, ExpectNewNode: t.settings.ExpectNewNode,
		Fence: t.settings.Fence && p.isCalm(), PowerOff: t.settings.PowerOff && p.isCalm(), FenceDelay: t.settings.FenceDelay,
		Deadline: time.Now().Add(t.settings.FenceDelay + t.settings.Timeout),
	}
}

// Errors that stop a job between two steps.
var (
	errPaused    = errors.New("the controller is paused")
	errWithdrawn = errors.New("no longer allowed")
)

// background feeds the job from the mirror. The job reads before every step, so this is also where it is stopped.
func (a *attempt) background(_ context.Context, scope snapshot.Scope) (s *snapshot.Snapshot, err error) {
	a.mirror.Read(func(v mirror.View) {
		if err = a.objection(v); err != nil {
			err = stopped{err}
		} else if err = v.Stale(); err == nil {
			s = v.Excerpt(a.widen(scope))
		}
	})
	return s, err
}

// stopped is an error that a job does not try again after.
type stopped struct{ error }

func (e stopped) Unwrap() []error { return []error{e.error, repair.ErrRefused} }

func (a *attempt) objection(v mirror.View) error {
	bounds := a.job.Policy.Approved
	if bounds == nil {
		return nil
	}
	if a.isPaused(v) {
		return errPaused
	}
	if why := a.objectToPlan(v, a.job.Intent, bounds); why != nil {
		return fmt.Errorf("%w: %s", errWithdrawn, why.Reason)
	}
	return nil
}

// widen names the intent's volumes, since a Deployment or a volume with no claim does not lead to them.
func (a *attempt) widen(scope snapshot.Scope) snapshot.Scope {
	scope.Targets = slices.Clone(scope.Targets)
	for _, volume := range a.job.Intent.Volumes {
		scope.Targets = append(scope.Targets, targetOf(volume.Claim.String(), volume.Name), targetOf("", volume.Name))
	}
	return scope
}

// prepare reports whether there is a plan that may be run. It leaves that plan as the job's bounds,
// in auto too: what was checked against the selectors and the opt-outs is all that is done.
func (a *attempt) prepare(ctx context.Context) bool {
	if a.mode == Approve && a.takeApproval() {
		return true
	}
	preview, result, err := a.job.Prepare(ctx)
	switch {
	case err != nil:
		a.failed(ctx, err)
		return false
	case preview == nil:
		a.book.Amend(a.key(), func(s record.Status) {
			if s.Finished == nil && len(s.Steps) == 0 {
				s.Plan, s.Proof = nil, nil
			}
		})
		a.ended(result)
		return false
	}
	var objection *plan.Refusal
	a.mirror.Read(func(v mirror.View) { objection = a.objectToPlan(v, a.job.Intent, preview) })
	reason, message := a.holdBack(preview, objection)
	if reason == "" && !changesWorkloads(preview) && len(preview.Skipped) == 0 && len(a.findings) == 0 {
		a.job.Policy.Approved = preview // only the last look at work that is over
		return true
	}
	if reason == "" {
		reason, message, a.job.Policy.Approved = v1alpha1.ReasonInProgress, "starting", preview
	}
	a.report(reason, message, func(s record.Status) {
		s.SetPlan(preview, a.mode == Approve)
		s.SetRefusals(slices.Concat(preview.Skipped, a.excluded))
		if reason == v1alpha1.ReasonAwaitingApproval {
			s.SetApproved("")
		}
	})
	return a.job.Policy.Approved != nil
}

// holdBack returns why the plan is not run now, or "".
func (a *attempt) holdBack(preview *plan.Preview, objection *plan.Refusal) (reason, message string) {
	switch until := a.coolingUntil(a.work); {
	case objection != nil:
		return v1alpha1.ReasonObserved, objection.Reason
	case a.mode == Observe:
		return v1alpha1.ReasonObserved, "in observe mode nothing is changed; unmoor fix would carry the plan out"
	case a.mode == Approve && changesWorkloads(preview):
		return v1alpha1.ReasonAwaitingApproval, "the plan waits for unmoor approve"
	case time.Now().Before(until):
		return v1alpha1.ReasonCoolingDown, "the node keeps failing, and is left alone until " + until.UTC().Format(time.RFC3339)
	}
	return "", ""
}

func changesWorkloads(preview *plan.Preview) bool {
	return slices.ContainsFunc(preview.Steps, func(p plan.Planned) bool { return p.Action != plan.LiftHold && p.Action != plan.Unfence })
}

func (a *attempt) takeApproval() bool {
	open := a.book.Open(a.key())
	if open == nil {
		return false
	}
	stored := a.storedRecovery(open.Name)
	if stored == nil {
		return false
	}
	if a.job.Policy.Approved = record.Approved(open, stored.Spec.Approval); a.job.Policy.Approved == nil {
		return false
	}
	a.report(v1alpha1.ReasonInProgress, "starting", func(s record.Status) { s.SetApproved(stored.Spec.Approval.By) })
	return true
}

func (a *attempt) run(ctx context.Context) bool {
	select {
	case a.slots <- struct{}{}:
	default:
		a.report(v1alpha1.ReasonQueued, fmt.Sprintf("%d other recoveries are under way", cap(a.slots)), nil)
		select {
		case a.slots <- struct{}{}:
			a.job.ForgetAnswers()
			a.report(v1alpha1.ReasonInProgress, "starting", nil)
		case <-ctx.Done():
			return false
		}
	}
	defer func() { <-a.slots }()
	a.job.Policy.Deadline = time.Now().Add(a.settings.Timeout)
	result, err := a.job.Run(ctx)
	if err != nil {
		a.failed(ctx, err)
		return true
	}
	changed := slices.ContainsFunc(result.Refusals, func(r plan.Refusal) bool { return r.Code == plan.Changed })
	a.book.Amend(a.key(), func(s record.Status) {
		s.AddHistory(a.job.Intent.Journal)
		if s.SetLeftovers(result.Leftovers); changed && s.Finished == nil {
			s.Plan = nil
		}
	})
	if a.in.setback(changed); len(result.Refusals) == 0 {
		a.repaired()
	}
	a.ended(result)
	return true
}

// tidy lifts the holds and fences that are no longer needed. Its plan allows nothing else.
func (a *attempt) tidy(ctx context.Context) bool {
	a.job.Policy.Approved = &plan.Preview{Steps: []plan.Planned{{Step: plan.Step{Action: plan.LiftHold, Node: a.intent.Machine.Node}}}}
	result, err := a.job.Run(ctx)
	if err == nil && len(result.Refusals) > 0 {
		err = errors.New(result.Refusals[0].Reason)
	}
	if err != nil {
		if a.in.setback(false); ctx.Err() == nil {
			a.log.Error(err, "Cannot clean up", "subject", a.in.subject)
		}
		return true
	}
	a.book.Amend(a.key(), func(s record.Status) { s.SetLeftovers(result.Leftovers) })
	return true
}
