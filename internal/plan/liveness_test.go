package plan

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/internal/snapshot"
)

func TestOurOwnSlowReadSilencesNobody(t *testing.T) {
	slow := func(x *scene) { x.surveyAge, x.watched = 15*time.Second, true }
	checkRules(t, []rule{
		{"the other nodes", ebs, slow, released, ""},
		{"nor beside a Lease that was read later", ebs, func(x *scene) {
			x.forgotten()
			x.surveyAge = 30 * time.Second
			x.tick(0)
			if why := TooManySilent(x.s, x.policy); why != nil {
				x.Errorf("it stands down: %s", why.Reason)
			}
		}, "hold-node detach lift-hold", ""},
		{"the attacher", ebs, func(x *scene) {
			x.surveyAge = 2 * time.Minute
			x.s.Put(&snapshot.Lease{Meta: snapshot.Meta{Namespace: "kube-system", Name: "external-attacher-leader-ebs-csi-aws-com"}, Renewed: x.s.At.Add(-x.surveyAge)})
		}, released, ""},
		{"the same machine under another name", ebs, func(x *scene) {
			slow(x)
			x.policy.PowerOff, x.policy.MaxSilentPercent = true, 100
			x.running()
			x.s.Nodes.Delete(x.node.Key())
			x.s.CSINodes.Delete(x.node.Key())
			x.s.Put(&snapshot.Node{Meta: snapshot.Meta{Name: "d"}, ProviderID: x.node.ProviderID, Ready: corev1.ConditionTrue})
			x.s.Put(&snapshot.Lease{Meta: snapshot.Meta{Namespace: snapshot.NodeLeaseNamespace, Name: "d"}})
		}, nothing, NodeAlive},
	})
}
