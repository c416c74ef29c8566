package kube

import (
	"context"
	"testing"
	"time"

	"unmoor.io/unmoor/internal/snapshot"
)

func TestABackgroundKeepsItsAgeWhileItIsReused(t *testing.T) {
	began := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	now := began
	takesTwoSeconds := func(context.Context, snapshot.Scope) (*snapshot.Snapshot, error) {
		now = now.Add(2 * time.Second)
		return snapshot.New(), nil
	}
	c := new(Client).Cluster(takesTwoSeconds, func() time.Time { return now })
	for _, read := range []struct{ at, surveyed time.Duration }{{0, 0}, {6 * time.Second, 0}, {8 * time.Second, 8 * time.Second}} {
		now = began.Add(read.at)
		s, err := c.readBackground(t.Context(), snapshot.Scope{})
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Surveyed.Sub(began); got != read.surveyed {
			t.Errorf("the read at %s was surveyed at %s, want %s", read.at, got, read.surveyed)
		}
	}
}
