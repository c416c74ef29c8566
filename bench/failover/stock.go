package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/witness"
)

// abandon gives each cut a node of its own, since the pod may never leave it, and all of them one spare.
func (b *bench) abandon(ctx context.Context, c *contestant) (race func(context.Context) error, err error) {
	s, err := scenario.New(ctx, b.storage, scenario.Options{Name: c.id, Nodes: b.cuts + 1})
	if err != nil {
		return nil, err
	}
	workloads := make([]scenario.Workload, b.cuts)
	// The cuts are made now, so that the other contestants do not share the machine with these nodes.
	cutAt := make([]time.Time, b.cuts)
	var cutting errgroup.Group
	for cut := range workloads {
		cutting.Go(func() error {
			w, err := deploy(ctx, s, fmt.Sprint("db", cut), s.Nodes[cut], 1)
			if workloads[cut] = w; err != nil {
				return err
			}
			if err := errors.Join(s.WaitRunning(ctx, w, w.On), awaitPhase(ctx, s.Client, w.On.Name, phasesOf(cut, b.cuts).lease)); err != nil {
				return err
			}
			cutAt[cut] = time.Now()
			return w.On.PowerOff()
		})
	}
	return func(ctx context.Context) error {
		for cut, w := range workloads {
			limited, cancel := context.WithDeadline(ctx, cutAt[cut].Add(b.limit))
			write, err := s.Witness.Wait(limited, witness.Query{Disk: w.Volumes[0].Disk, NotNode: w.On.Name})
			cancel()
			if c.times[cut] = write.At.Sub(cutAt[cut]); err != nil {
				c.times[cut] = b.limit
				c.unfinished++
			}
		}
		return errors.Join(ctx.Err(), s.Check(ctx))
	}, cutting.Wait()
}
