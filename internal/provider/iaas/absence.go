package iaas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/snapshot"
)

// mostLandmarks bounds the calls spent on one missing machine.
const mostLandmarks = 3

// absence judges a "not found", which the wrong account or region gives too.
func (p *Provider) absence(ctx context.Context, machine snapshot.Machine, ref Ref, held []snapshot.Disk, siblings []Ref) snapshot.MachineFact {
	var err error
	_, hasProviderID := p.providerID(machine)
	switch {
	case p.cloud.ForgetsLiveMachines:
		err = doubt("a machine deleted while its host was down may still be running")
	case slices.ContainsFunc(held, p.ServesDisk):
		err = p.vouchByDisks(ctx, ref, p.landmarkDisks(held, []Ref{ref}))
	case hasProviderID:
		err = p.vouchBySiblings(ctx, ref, siblings)
	default:
		err = doubt(unvouched)
	}
	if err != nil {
		return snapshot.MachineFact{Answer: provider.Troubled(err)}
	}
	return snapshot.MachineFact{Answer: snapshot.Answer{Detail: "no longer exists"}, Power: snapshot.Gone}
}

const unvouched = "nothing shows that this is the right account and region"

func doubt(reason string) error { return fmt.Errorf("%w, but %s", provider.ErrNotFound, reason) }

func (p *Provider) vouchByDisks(ctx context.Context, machine Ref, disks []Ref) error {
	results := p.readDisks(ctx, neighbours(machine, disks)...)
	for _, result := range results {
		if _, holds := result.Record.holdOf(machine); holds {
			return doubt("it still holds " + result.Record.ID)
		}
	}
	return vouch(results)
}

func (p *Provider) vouchBySiblings(ctx context.Context, machine Ref, siblings []Ref) error {
	return vouch(p.readMachines(ctx, neighbours(machine, siblings)...))
}

// vouch returns nil if a landmark could be read and none was left in doubt.
func vouch[T Record](results map[Ref]Result[T]) error {
	var failure error
	found := false
	for _, result := range results {
		found = found || result.Err == nil
		if !errors.Is(result.Err, provider.ErrNotFound) {
			failure = cmp.Or(failure, result.Err)
		}
	}
	if failure == nil && !found {
		return doubt(unvouched)
	}
	return failure
}

// neighbours returns a few of the landmarks that are in the machine's scope.
func neighbours(machine Ref, landmarks []Ref) []Ref {
	var refs []Ref
	for _, ref := range landmarks {
		if ref.Scope == machine.Scope && ref != machine && len(refs) < mostLandmarks {
			refs = append(refs, ref)
		}
	}
	return refs
}

// landmarkDisks locates the first few of the disks that are this cloud's.
func (p *Provider) landmarkDisks(disks []snapshot.Disk, nearby []Ref) []Ref {
	var refs []Ref
	for _, disk := range disks {
		if ref, err := p.parseDisk(disk, nearby); err == nil {
			if refs = append(refs, ref); len(refs) == mostLandmarks {
				break
			}
		}
	}
	return refs
}
