package plan

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/internal/snapshot"
)

// hold writes down a hold on the node, and returns the step that sets its taint unless it is there.
func (r *run) hold(name string, until Until, volumes ...*Volume) *Decision {
	node := r.s.Nodes.Named(name)
	if node == nil {
		return nil
	}
	if node.HasTaint(r.HoldTaint()) {
		r.recordHold(name, until)
		return nil
	}
	d := r.step(r.taintStep(HoldNode, node), volumes...)
	if d.Kind == Act {
		r.recordHold(name, until).Pending = r.s.At
	}
	return d
}

func (r *run) taintStep(action Action, node *snapshot.Node) Step {
	return Step{Action: action, Node: node.Name, Objects: objectOf(&node.Meta), Names: []string{r.HoldTaint()}}
}

// recordHold only ever lengthens a hold. One that lasts until a reboot takes the
// boot ID anew each time that a fence is relied on: an earlier reboot does not end it.
func (r *run) recordHold(name string, until Until) *Hold {
	order := []Until{UntilFreed, UntilRunning, UntilReboot}
	i := slices.IndexFunc(r.Holds, func(h Hold) bool { return h.Node == name })
	if i < 0 {
		i, r.Holds = len(r.Holds), append(r.Holds, Hold{Node: name})
	}
	hold := &r.Holds[i]
	if slices.Index(order, until) > slices.Index(order, hold.Until) {
		hold.Until, hold.Since = until, r.s.At
	}
	if node := r.node(); until == UntilReboot && node != nil {
		hold.BootID = node.BootID
	}
	return hold
}

// liftHolds takes off the holds and fences that are no longer needed, and puts
// back a taint that is needed and has gone.
func (r *run) liftHolds() *Decision {
	if r.cleanupFailure != nil || r.staleView() != nil {
		return nil
	}
	for i := 0; i < len(r.Holds); i++ {
		hold, node := r.Holds[i], r.s.Nodes.Named(r.Holds[i].Node)
		tainted := node != nil && node.HasTaint(r.HoldTaint())
		if tainted {
			r.Holds[i].Pending = time.Time{}
		}
		if own := r.node(); hold.Until == UntilReboot && hold.BootID == "" && own != nil {
			// The Node was missing at the time of the cut, so this may still be that boot.
			r.Holds[i].BootID = own.BootID
		}
		needed, d := r.isNeeded(hold)
		switch {
		case d != nil:
			return d
		case needed && !tainted && node != nil && hold.Until == UntilReboot:
			r.Holds[i].Pending = r.s.At
			return &Decision{Kind: Act, Step: r.taintStep(HoldNode, node)}
		case needed:
		case tainted:
			return &Decision{Kind: Act, Step: r.taintStep(LiftHold, node)}
		case node != nil && r.s.At.Sub(hold.Pending) < SettleTime:
			// A taint that landed after its record had gone would stay for ever.
		default:
			r.Holds = slices.Delete(r.Holds, i, i+1)
			i--
		}
	}
	return nil
}

// isNeeded reports whether the hold must stay. It returns a decision when there is
// something to ask, or a fence to lift, first.
func (r *run) isNeeded(hold Hold) (bool, *Decision) {
	if r.serves(hold) {
		return true, nil
	}
	if hold.Node != r.Machine.Node {
		return false, nil
	}
	if hold.Until == UntilReboot {
		if ended, d := r.bootEnded(hold); !ended {
			return true, d
		}
		if d := r.unfence(); d != nil || len(r.Fences) > 0 {
			return true, d
		}
	}
	// A late detach or power-off must not find a new pod there.
	if r.Call != nil || r.s.At.Before(r.Unsettled) {
		return true, nil
	}
	silent := r.looksReadyButIsSilent()
	if silent && r.silence() <= Overdue {
		// So far only the node's clock says so, and that may be slow.
		return true, ponder("waiting for %s to renew its Lease", hold.Node)
	}
	return silent, nil
}

// serves reports whether some volume still needs the hold.
func (r *run) serves(hold Hold) bool {
	return slices.ContainsFunc(r.Volumes, r.isHalfDone) && hold.Node == r.Machine.Node || slices.ContainsFunc(r.open(), func(v *Volume) bool {
		if hold.Node != r.Machine.Node {
			return v.Stage == Freed && slices.Contains(v.Retrying, hold.Node)
		}
		return v.Stage == Held || v.Stage == Released || hold.Until == UntilRunning
	})
}

// isHalfDone reports whether a later run has to finish with the volume: it was adopted, or
// a passing trouble came between its cut and its release, and a pod may be without its disk.
func (r *run) isHalfDone(v Volume) bool {
	code := r.refused[v.Disk.Key()].Code
	return v.Adopted || v.Stage == Held && !v.Cut.IsZero() && (code == ProviderTrouble || code == StoodDown || code == TimedOut)
}

// looksReadyButIsSilent reports whether the scheduler, which has not noticed yet, would send pods to a dead node.
func (r *run) looksReadyButIsSilent() bool {
	node := r.node()
	if node == nil || r.heardFrom || node.BootID != r.BootID || !slices.ContainsFunc(r.Volumes, func(v Volume) bool { return evacuates(v.Cause) }) {
		return false
	}
	repelled := node.HasTaint(corev1.TaintNodeUnreachable) || node.HasTaint(corev1.TaintNodeNotReady)
	lease := r.s.NodeLease(node.Name)
	// Aged from when the read began, so that a slow read does not make the Lease look overdue.
	return !repelled && (r.silence() > Overdue || lease != nil && r.s.Coverage[snapshot.KindLeases].At.Sub(lease.Renewed) > Overdue)
}

// bootEnded reports whether every process that was behind the fence is gone: the same
// machine is Ready under a new boot ID, or it is proved off.
func (r *run) bootEnded(hold Hold) (bool, *Decision) {
	node := r.node()
	if node != nil && node.IsReady() && hold.BootID != "" && node.BootID != "" && node.BootID != hold.BootID {
		return true, nil
	}
	if node == nil && len(r.Fences) == 0 {
		return true, nil
	}
	// Only an answer from after the last release counts.
	if d := r.ask(r.since("idle", &Volume{})); d != nil {
		return false, d
	}
	off := r.proveOff()
	return off.proof != nil, off.pending
}

// unfence returns the step that lifts the next fence, once no earlier call could put it back.
func (r *run) unfence() *Decision {
	if len(r.Fences) == 0 || r.Call != nil && r.Call.Action != Unfence || r.s.At.Before(r.Unsettled) {
		return nil
	}
	block := r.Fences[0]
	return r.call(Step{Action: Unfence, Node: r.Machine.Node, Names: block.Addresses, Disk: block.Disk, Machine: r.Machine})
}
