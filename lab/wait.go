package lab

import (
	"context"
	"fmt"
	"time"

	"unmoor.io/unmoor/lab/internal/sandbox"
)

const (
	pollInterval = 250 * time.Millisecond
	// startTimeout is generous because several clusters may be starting on a busy machine.
	startTimeout = 5 * time.Minute
)

// Wait calls check until it returns nil. If time runs out, the error carries check's last complaint.
func Wait(ctx context.Context, timeout time.Duration, check func(context.Context) error) error {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("after %s: %w: %w", time.Since(started).Round(time.Second), last, context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}

// waitFor waits for a daemon to become ready, and gives up at once if it ends.
func waitFor(ctx context.Context, daemon *sandbox.Daemon, ready func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	return Wait(ctx, startTimeout, func(ctx context.Context) error {
		if err := daemon.Err(); err != nil {
			cancel(err)
		}
		return ready(ctx)
	})
}
