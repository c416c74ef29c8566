package controller

import (
	"context"
	"slices"
	"time"

	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/snapshot"
)

const (
	sweepBatch = 200
	// sweepPause leaves the provider's quota to the CSI driver.
	sweepPause = 5 * time.Second
)

func (t *term) sweepRegularly(ctx context.Context) {
	if t.settings.SweepInterval == 0 {
		return
	}
	for sleep(ctx, t.settings.SweepInterval) {
		t.sweep(ctx)
	}
}

// sweep finds the disks on which a provider and Kubernetes disagree, before a pod waits for one.
func (t *term) sweep(ctx context.Context) {
	var targets []snapshot.Target
	t.mirror.Read(func(v mirror.View) {
		targets = slices.DeleteFunc(v.Targets(), func(target snapshot.Target) bool { return !t.selects(v, target) })
	})
	for batch := range slices.Chunk(targets, sweepBatch) {
		if t.standing.get().standDown != "" {
			return
		}
		known := t.ask(ctx, answers{}, batch)
		t.mirror.Read(func(v mirror.View) {
			v.Disks, v.Machines = known.Disks, known.Machines
			t.sortOut(v, &incident{}, t.diagnose(v, batch...))
		})
		if !sleep(ctx, sweepPause) {
			return
		}
	}
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
