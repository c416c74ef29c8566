// Command failover measures the time from a power cut to the first write on another node, for
// unmoor and its rivals side by side in one lab cluster. It prints a table and draws a chart.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/release"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/storage"
)

type bench struct {
	cuts int
	// limit is how long stock Kubernetes is given.
	limit   time.Duration
	storage *storage.Storage
	image   string
	// operations has the node on which the controllers run, unless they are to die with the volume's.
	operations *scenario.Scenario
}

func main() {
	var b bench
	unmoor := flag.String("unmoor", "bin/unmoor", "the program to measure")
	chart := flag.String("svg", "", "where to draw the chart")
	only := flag.String("only", "", "a regular expression for the ids of the contestants to run")
	flag.IntVar(&b.cuts, "cuts", 15, "power cuts for each contestant")
	flag.DurationVar(&b.limit, "limit", 12*time.Minute, "how long stock Kubernetes is given")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	field := slices.DeleteFunc(contestants(), func(c *contestant) bool { return !wanted.MatchString(c.id) })
	if len(field) == 0 || b.cuts < 1 {
		log.Fatal("nothing to measure: check -only and -cuts")
	}
	if err := b.run(context.Background(), *unmoor, field); err != nil {
		log.Fatal(err)
	}
	fmt.Print(table(field), targets(field))
	if *chart != "" {
		if err := os.WriteFile(*chart, []byte(draw(field)), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func (b *bench) run(ctx context.Context, unmoor string, field []*contestant) (err error) {
	c, err := lab.New(ctx, lab.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	if err := b.prepare(ctx, c, unmoor); err != nil {
		return err
	}
	// The lanes start together, so that no cut is timed while nodes are being made.
	races := make([][]func(context.Context) error, len(field))
	var entering errgroup.Group
	entering.SetLimit(3)
	for i, contestant := range field {
		entering.Go(func() (err error) {
			log.Printf("setting up %s", contestant.id)
			if races[i], err = b.enter(c.Context(), contestant); err != nil {
				return fmt.Errorf("setting up %s: %w", contestant.id, err)
			}
			return nil
		})
	}
	if err := entering.Wait(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, race := range slices.Concat(races...) {
		group.Go(func() error { return race(ctx) })
	}
	return group.Wait()
}

func (b *bench) prepare(ctx context.Context, c *lab.Cluster, unmoor string) (err error) {
	if b.storage, err = storage.Install(c); err != nil {
		return err
	}
	if b.image, err = release.BuildImage(ctx, c, unmoor); err != nil {
		return err
	}
	if b.operations, err = scenario.New(ctx, b.storage, scenario.Options{Name: "operations", Nodes: 1}); err != nil {
		return err
	}
	return errors.Join(release.Equip(ctx, b.operations.Nodes[0].Node, b.image), release.InstallType(ctx, c))
}

// enter sets the contestant's lanes up, and returns what runs each.
func (b *bench) enter(ctx context.Context, c *contestant) (races []func(context.Context) error, err error) {
	c.times = make([]time.Duration, b.cuts)
	if c.rescuer == nobody {
		race, err := b.abandon(ctx, c)
		return append(races, race), err
	}
	lanes := min(c.lanes, b.cuts)
	for first := range lanes {
		l, err := b.newLane(ctx, c)
		if err != nil {
			return nil, err
		}
		races = append(races, func(ctx context.Context) (err error) {
			for cut := first; cut < b.cuts; cut += lanes {
				if c.times[cut], err = l.trial(ctx, phasesOf(cut, b.cuts)); err != nil {
					return fmt.Errorf("%s, cut %d: %w\n%s", c.id, cut, err, l.postMortem(ctx))
				}
				log.Printf("%s, cut %d: %.1f s", c.id, cut, c.times[cut].Seconds())
			}
			return l.Check(ctx)
		})
	}
	return races, nil
}
