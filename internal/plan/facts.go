package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unmoor.io/unmoor/internal/snapshot"
)

// ask returns a question unless the snapshot has answers about the machine and the
// volumes that were asked for after the given moment, and the cluster was read after them.
func (r *run) ask(after time.Time, volumes ...*Volume) *Decision {
	fact, known := r.s.Machines[r.Machine.Key()]
	var q snapshot.Questions
	if !known || !r.isCurrent(fact.Answer, after) {
		q.Machines = []snapshot.Machine{r.Machine}
	} else if r.Machine.Incarnation == "" && fact.Trouble == "" && fact.Power != snapshot.Replaced {
		r.Machine.Incarnation = fact.Incarnation
	}
	for _, v := range volumes {
		if fact, known := r.s.Disks[v.Disk.Key()]; !known || !r.isCurrent(fact.Answer, after) {
			q.Disks = append(q.Disks, v.Disk)
		}
	}
	if q.Empty() {
		return nil
	}
	r.waitingFor = cmp.Or(r.waitingFor, "waiting for the provider to answer within "+factLife.String())
	return &Decision{Kind: Ask, Questions: q}
}

func (r *run) isCurrent(answer snapshot.Answer, after time.Time) bool {
	// A failure proves nothing however old it is, and a provider that hangs takes all of factLife to fail.
	fresh := r.s.At.Sub(answer.Asked) <= factLife || answer.Trouble == snapshot.Failed
	return answer.Asked.After(after) && answer.Asked.After(r.changed) && fresh &&
		!r.s.Coverage[snapshot.KindPods].At.Before(answer.Asked)
}

// poll is ask for a state that is expected to change: it repeats the question every few seconds.
func (r *run) poll(after time.Time, volumes ...*Volume) *Decision {
	// Counted from the answer's arrival, so that a slow provider's answers get used.
	if !r.answered.IsZero() && r.s.At.Sub(r.answered) >= retryInterval {
		r.changed, r.answered = r.s.At, time.Time{}
	}
	d := r.ask(after, volumes...)
	if d != nil {
		r.answered = time.Time{}
	} else if r.answered.IsZero() {
		r.answered = r.s.At
	}
	return d
}

func (r *run) machineFact() snapshot.MachineFact { return r.s.Machines[r.Machine.Key()] }

func (r *run) diskFact(v *Volume) snapshot.DiskFact { return r.s.Disks[v.Disk.Key()] }

// machineFor returns the intent's machine as the volume's driver knows it.
func (r *run) machineFor(v *Volume) snapshot.Machine {
	m := r.Machine
	m.Driver, m.NodeID = v.Disk.Driver, v.NodeID
	return m
}

// trouble refuses on a provider that should have answered and did not. Having no
// provider is not trouble: other proofs may do.
func trouble(about string, answer snapshot.Answer) *Refusal {
	switch answer.Trouble {
	case "", snapshot.Unavailable:
		return nil
	case snapshot.Throttled:
		return refusal(StoodDown, answer.Provider+" is throttling requests, and the CSI driver needs the same quota", "an answer, once the rate limit has eased")
	case snapshot.NotFound:
		return refusal(ProviderTrouble, fmt.Sprintf("%s cannot find %s, which the wrong account or region would explain too", answer.Provider, about),
			"credentials for the account and region that the cluster is in")
	}
	return refusal(ProviderTrouble, fmt.Sprintf("%s gave no answer about %s: %s", answer.Provider, about, answer.Detail), "an answer from "+answer.Provider)
}

// holds sorts the provider's list of a disk's holders.
type holds struct {
	// mine are the machine's; strangers belong to no node that has a right to the disk.
	mine, strangers []snapshot.Holder
}

func (r *run) holdsOf(v *Volume, m snapshot.Machine) holds {
	var h holds
	fact := r.diskFact(v)
	if fact.Trouble != "" {
		return h
	}
	for _, holder := range fact.Holders {
		switch {
		case m.Is(holder.Machine) || slices.Contains(r.addressesOf(m, fact), holder.Address):
			h.mine = append(h.mine, holder)
		case !r.isSuccessor(v, m, holder):
			h.strangers = append(h.strangers, holder)
		}
	}
	return h
}

// isSuccessor reports whether the holder is another node that Kubernetes has given the volume to.
func (r *run) isSuccessor(v *Volume, m snapshot.Machine, holder snapshot.Holder) bool {
	nodes := make([]string, 0, 2)
	for _, pod := range r.s.PodsUsing(v.Claim) {
		if !pod.Finished() {
			nodes = append(nodes, pod.Node)
		}
	}
	for _, attachment := range r.s.AttachmentsOf(v.Name) {
		nodes = append(nodes, attachment.Node)
	}
	return slices.ContainsFunc(nodes, func(node string) bool {
		other := r.s.MachineOf(node, v.Disk)
		return node != m.Node && node != "" && (other.Is(holder.Machine) || slices.Contains(r.addressesOf(other, r.diskFact(v)), holder.Address))
	})
}

func hasState(holders []snapshot.Holder, state snapshot.HoldState) bool {
	return slices.ContainsFunc(holders, func(h snapshot.Holder) bool { return h.State == state })
}

// otherHolder refuses when a proof about the machine would not cover every holder.
// A lock that outlived an unknown client counts only against a fence, which it shows to be incomplete.
func (r *run) otherHolder(v *Volume, fencing bool) *Refusal {
	for _, holder := range r.holdsOf(v, r.machineFor(v)).strangers {
		if holder.State == snapshot.Lock && !fencing {
			continue
		}
		if holder.Address != "" {
			return refusal(OtherHolder, fmt.Sprintf("a client at %s has %s open, and that is not a known address of %s", holder.Address, v, r.Machine.Node),
				fmt.Sprintf("that client letting go, or the address in the node's %s annotation if it is the node's", snapshot.StorageAddressesAnnotation))
		}
		return refusal(OtherHolder, fmt.Sprintf("the provider shows %s on %s, which has no right to it in this cluster", v, holder.Machine),
			"that machine's owner unmounting and detaching it")
	}
	return nil
}
