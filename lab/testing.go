package lab

import (
	"context"
	"os"
	"testing"
	"time"
)

// Start starts a cluster that stops when the test and its subtests are over.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Eventually fails the test unless check returns nil within the timeout.
func Eventually(t testing.TB, timeout time.Duration, check func(context.Context) error) {
	t.Helper()
	if err := Wait(t.Context(), timeout, check); err != nil {
		t.Fatal(err)
	}
}

// Long reports whether to run the scenarios that CI has no time for, as `make lab-test-all` does.
func Long() bool { return os.Getenv("LAB_LONG") != "" }
