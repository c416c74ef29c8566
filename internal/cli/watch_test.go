package cli

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/snapshot"
)

type countingBackend struct {
	provider.Backend
	calls int
}

func (b *countingBackend) Ask(_ context.Context, questions snapshot.Questions, snap *snapshot.Snapshot) {
	b.calls++
	snap.Disks[questions.Disks[0].Key()] = snapshot.DiskFact{}
}

func TestWatchAsksProvidersAgainOnlyWhenAnswersMayBeStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counter := &countingBackend{}
		backend := newSparingBackend(counter)
		disk := snapshot.Disk{Driver: "ebs.csi.aws.com", Handle: "vol-1"}
		for i, look := range []struct {
			after    time.Duration
			attached bool
			calls    int
		}{{0, true, 1}, {5 * time.Second, true, 1}, {5 * time.Second, false, 2}, {providerRest, false, 3}} {
			time.Sleep(look.after)
			snap := snapshot.New()
			snap.Put(&snapshot.Volume{Meta: snapshot.Meta{Name: "pv"}, Disk: disk})
			snap.Put(&snapshot.Attachment{Meta: snapshot.Meta{Name: "va"}, Volume: "pv", Attached: look.attached})
			backend.Ask(t.Context(), snapshot.Questions{Disks: []snapshot.Disk{disk}}, snap)
			if counter.calls != look.calls || len(snap.Disks) != 1 {
				t.Errorf("look %d: %d calls and %d answers, want %d and 1", i, counter.calls, len(snap.Disks), look.calls)
			}
		}
	})
}
