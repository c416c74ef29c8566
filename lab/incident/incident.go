// Package incident stages named storage incidents in a lab cluster, each in a
// scenario of its own. They are modelled on public bug reports.
package incident

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/storage"
)

// Incident is a way for a volume to get stuck.
type Incident struct {
	Name, Summary string
	// Cause is the right diagnosis.
	Cause v1alpha1.Cause
	// Options may be changed before Stage, to add a node or choose a platform.
	Options scenario.Options

	stage func(context.Context, *Staged) error
}

// Staged is an incident under way.
type Staged struct {
	*scenario.Scenario
	Incident Incident
	// Workload is what is stuck, and Volume what it is stuck on.
	Workload scenario.Workload
	Volume   scenario.Volume
	// Holder is the other machine that has the volume, if there is one.
	Holder *storage.Machine
	// Due is when the wait can no longer pass for an ordinary handover.
	Due time.Time
}

// All lists the incidents.
func All() []Incident {
	return slices.Concat(awsIncidents(), gceIncidents(), digitalOceanIncidents(), packetIncidents(), cephIncidents())
}

// Find returns the incident with this name.
func Find(name string) (Incident, error) {
	for _, i := range All() {
		if i.Name == name {
			return i, nil
		}
	}
	return Incident{}, fmt.Errorf("there is no incident named %q", name)
}

// Stage stages the incident with this name.
func Stage(ctx context.Context, st *storage.Storage, name string) (*Staged, error) {
	i, err := Find(name)
	if err != nil {
		return nil, err
	}
	return i.Stage(ctx, st)
}

// Stage returns once the symptom shows in the cluster, which may be before it is Due.
func (i Incident) Stage(ctx context.Context, st *storage.Storage) (*Staged, error) {
	if i.Options.Name == "" {
		i.Options.Name = i.Name
	}
	s, err := scenario.New(ctx, st, i.Options)
	if err != nil {
		return nil, err
	}
	staged := &Staged{Scenario: s, Incident: i}
	if err := i.stage(ctx, staged); err != nil {
		return nil, errors.Join(fmt.Errorf("staging %s: %w", i.Name, err), s.Close(ctx))
	}
	return staged, nil
}

// WaitDue waits until Due.
func (s *Staged) WaitDue(ctx context.Context) error {
	select {
	case <-time.After(time.Until(s.Due)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
