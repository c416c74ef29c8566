package controller

import (
	"testing"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/bench/cluster"
	"unmoor.io/unmoor/internal/controller/record"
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
