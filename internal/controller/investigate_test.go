package controller

import (
	"context"
	"testing"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/bench/cluster"
	"unmoor.io/unmoor/internal/controller/record"
	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/snapshot"
)

func TestANewLeaderClosesARecoveryOnlyOnceItHasHeardTheNode(t *testing.T) {
	withRig(t, inMode(Approve), func(r *rig) {
		s := nodeSubject(cluster.NodeName(1))
		key := record.Key{Subject: string(s), Journal: "inherited"}
		r.setState(key, v1alpha1.ReasonAwaitingApproval, "", func(status record.Status) { status.Cause = v1alpha1.CauseNodeDown })

		r.pass(8*time.Second, 2)
		if again := r.investigate(t.Context(), s); again == 0 || r.book.Open(key) == nil {
			r.t.Fatal("it dropped the incident of a node that it had never heard")
		}
		r.pass(time.Second, 1, 2)
		if r.investigate(t.Context(), s); r.book.Open(key) != nil {
			r.t.Error("the incident outlives the node's renewal")
		}
	})
}

// providerSaying gives one answer about every disk.
type providerSaying struct {
	provider.Backend
	fact snapshot.DiskFact
}

func (p providerSaying) Ask(_ context.Context, q snapshot.Questions, into *snapshot.Snapshot) {
	for _, disk := range q.Disks {
		into.Disks[disk.Key()] = p.fact
	}
}

func TestAProviderOutageDoesNotClearADanglingDisk(t *testing.T) {
	for _, trouble := range []snapshot.Trouble{snapshot.Failed, snapshot.Throttled, snapshot.Denied} {
		withRig(t, inMode(Observe), func(r *rig) {
			s := nodeSubject(cluster.NodeName(2))
			key := record.Key{Subject: string(s), Journal: "swept"}
			r.docket.confirm(r.target(1), s, v1alpha1.CauseDanglingAttachment)
			r.setState(key, v1alpha1.ReasonObserved, "", func(status record.Status) { status.Cause = v1alpha1.CauseDanglingAttachment })

			r.providers = providerSaying{fact: snapshot.DiskFact{Answer: snapshot.Answer{Trouble: trouble}}}
			for range 2 {
				r.pass(firstPause, 1, 2)
				if r.investigate(r.t.Context(), s); r.book.Open(key) == nil {
					r.t.Fatalf("the answer %q closed the Recovery", trouble)
				}
			}
			r.providers = providerSaying{}
			r.pass(longestPause, 1, 2)
			if r.investigate(r.t.Context(), s); r.book.Open(key) != nil {
				r.t.Errorf("it stays open when the provider answers again after %q", trouble)
			}
		})
	}
}
