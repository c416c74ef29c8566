package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"unmoor.io/unmoor/internal/shell"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/incident"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/storage"
)

// adopt serves a scenario's cloud, and adds it to those whose witness status consults.
func (d *daemon) adopt(ctx context.Context, s *scenario.Scenario) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.scenarios = append(d.scenarios, s)
	// The fakes outlive the request, and end with the daemon.
	return writeCloudFile(s.Cluster, s.Namespace, s.ServeEveryCloud(context.WithoutCancel(ctx)))
}

func (d *daemon) stage(ctx context.Context, st *storage.Storage, name string, say printer) error {
	found, err := incident.Find(name)
	if err != nil {
		return fmt.Errorf("%w: `make lab-stage` lists them", err)
	}
	say("Staging %s. Kubernetes keeps its own time, so this can take a few minutes...", name)
	staged, err := found.Stage(ctx, st)
	if err != nil {
		return err
	}
	if err := d.adopt(ctx, staged.Scenario); err != nil {
		return err
	}
	say("Staged: %s\nTo reach its cloud account and see it:", found.Summary)
	say("  . %s\n  unmoor diagnose -n %s", shell.Quote(cloudFile(st.Cluster, staged.Namespace)), staged.Namespace)
	if wait := time.Until(staged.Due).Round(time.Second); wait > 0 {
		say("For another %s it may pass for an ordinary handover; then the cause is %s.", wait, found.Cause)
	}
	return nil
}

func (d *daemon) status(ctx context.Context, c *lab.Cluster, say printer) error {
	sayEnvironment(c, say)
	say("\nLogs are in %s.\n", filepath.Join(c.Dir, "logs"))
	for _, n := range c.Nodes() {
		state := "on"
		if !n.On() {
			state = "off"
		} else if n.Frozen() {
			state = "frozen"
		}
		say("%-7s%-12s%s", state, n.IP, n.Spec.Name)
	}
	d.mu.Lock()
	scenarios := slices.Clone(d.scenarios)
	d.mu.Unlock()
	var faults []error
	for _, s := range scenarios {
		if err := s.Check(ctx); err != nil {
			faults = append(faults, fmt.Errorf("the witness, in namespace %s: %w", s.Namespace, err))
		}
	}
	if len(faults) == 0 {
		say("\nThe witness has seen no second writer and no lost record.")
	}
	return errors.Join(faults...)
}

type event func(*lab.Node, context.Context) error

func nodeEvents() map[string]event {
	quick := func(do func(*lab.Node) error) event {
		return func(n *lab.Node, _ context.Context) error { return do(n) }
	}
	return map[string]event{
		"power-off": quick((*lab.Node).PowerOff), "power-on": (*lab.Node).PowerOn, "reboot": (*lab.Node).Reboot,
		"partition": quick((*lab.Node).Partition), "isolate": quick((*lab.Node).Isolate), "heal": quick((*lab.Node).Heal),
		"freeze": quick((*lab.Node).Freeze), "resume": quick((*lab.Node).Resume),
		"kill-kubelet": quick((*lab.Node).KillKubelet), "start-kubelet": quick((*lab.Node).StartKubelet),
		"fill-disk": quick((*lab.Node).FillDisk), "free-disk": (*lab.Node).FreeDisk,
		"delete": quick((*lab.Node).Delete),
	}
}

func nodeEvent(ctx context.Context, c *lab.Cluster, name, what string) error {
	do := nodeEvents()[what]
	if do == nil {
		return fmt.Errorf("there is no event named %q; choose from %s", what, strings.Join(slices.Sorted(maps.Keys(nodeEvents())), ", "))
	}
	n := c.Node(name)
	if n == nil {
		return fmt.Errorf("there is no machine named %q: `bin/unmoor-lab status` lists them", name)
	}
	return do(n, ctx)
}
