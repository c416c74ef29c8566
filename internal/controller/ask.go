package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/snapshot"
)

const (
	// A cloud can take minutes to call a machine off, so it is asked often for that long.
	eagerFor              = 5 * time.Minute
	eagerPoll, steadyPoll = 2 * time.Second, 30 * time.Second
)

// pollMachine asks whether a silent node's machine is off. It returns an error if
// the silence cannot be confirmed, since it may then be our own.
func (t *term) pollMachine(ctx context.Context, in *incident) error {
	if in.silence == 0 || len(in.targets) == 0 || in.posture.standDown == tooManySilent {
		in.machines, in.pollAt = nil, time.Time{}
		return nil
	}
	if time.Now().Before(in.pollAt) {
		return nil
	}
	node := in.subject.node()
	if err := t.mirror.ConfirmSilence(ctx, node); err != nil {
		// A node that has merely spoken again says nothing against the view.
		t.mirror.Read(func(v mirror.View) {
			if v.IsSilent(node) {
				t.standing.doubt.Store(&doubt{v.At, err})
			}
		})
		return err
	}
	var s *snapshot.Snapshot
	t.mirror.Read(func(v mirror.View) { s = v.Excerpt(snapshot.Scope{Targets: in.targets}) })
	t.providers.Ask(ctx, snapshot.Questions{Machines: machinesOf(s, node)}, s)
	if power := describePower(s.Machines); power != describePower(in.machines) {
		t.log.Info("A node is silent", "node", node, "for", in.silence.Round(time.Millisecond).String(), "machine", power)
	}
	in.machines, in.pollAt = s.Machines, time.Now().Add(steadyPoll)
	settled := func(f snapshot.MachineFact) bool { return f.IsOff() || f.Trouble == snapshot.Unavailable }
	if in.silence < eagerFor && !slices.ContainsFunc(slices.Collect(maps.Values(s.Machines)), settled) {
		in.pollAt = time.Now().Add(eagerPoll)
	}
	return nil
}

// machinesOf returns the node's machine, as each of its volumes knows it.
func machinesOf(s *snapshot.Snapshot, node string) (machines []snapshot.Machine) {
	for _, volume := range s.Volumes.All() {
		machine := s.MachineOf(node, volume.Disk)
		if !slices.ContainsFunc(machines, func(m snapshot.Machine) bool { return m.Key() == machine.Key() }) {
			machines = append(machines, machine)
		}
	}
	return machines
}

func describePower(machines map[string]snapshot.MachineFact) (text string) {
	for _, key := range slices.Sorted(maps.Keys(machines)) {
		text += fmt.Sprintf("%s: %s%s;", key, machines[key].Power, machines[key].Trouble)
	}
	return text
}

// answers are providers' facts, as a Snapshot holds them.
type answers struct {
	Disks    map[string]snapshot.DiskFact
	Machines map[string]snapshot.MachineFact
}

// lackADisk reports whether a provider failed to say who has a disk.
func (a answers) lackADisk() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(a.Disks)), func(f snapshot.DiskFact) bool {
		return f.Trouble == snapshot.Failed || f.Trouble == snapshot.Throttled || f.Trouble == snapshot.Denied
	})
}

// consult returns what the providers say about the incident. For a silent node its
// machine's state is all that a diagnosis needs, and a repair asks for itself.
func (t *term) consult(ctx context.Context, in *incident) answers {
	if in.silence > 0 {
		return answers{Machines: in.machines}
	}
	var known answers
	// An answer about a disk can name a machine to ask about.
	for range 2 {
		known = t.ask(ctx, known, in.targets)
	}
	return known
}

// ask puts the questions that the known answers leave open.
func (t *term) ask(ctx context.Context, known answers, targets []snapshot.Target) answers {
	var s *snapshot.Snapshot
	var questions snapshot.Questions
	t.mirror.Read(func(v mirror.View) {
		v.Disks, v.Machines = known.Disks, known.Machines
		if questions = diagnose.VolumeQuestions(v.Snapshot, targets...); !questions.Empty() {
			s = v.Excerpt(snapshot.Scope{Targets: targets})
		}
	})
	if s == nil {
		return known
	}
	maps.Copy(s.Disks, known.Disks)
	maps.Copy(s.Machines, known.Machines)
	t.providers.Ask(ctx, questions, s)
	return answers{s.Disks, s.Machines}
}
