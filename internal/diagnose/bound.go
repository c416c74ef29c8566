package diagnose

import (
	"slices"

	"unmoor.io/unmoor/internal/snapshot"
)

// boundToDeadNode finds a pod that was bound to a node which died before starting it, as happens
// when a pod is deleted by force while its node still looks Ready. No attachment names
// the node, yet the pod will stay, and a node that is only cut off may have started it.
func (x *subject) boundToDeadNode() *draft {
	working := func(p *snapshot.Pod) bool { return p.Started() && !p.Finished() && !p.Deleting() }
	if slices.ContainsFunc(x.pods, working) {
		return nil
	}
	for _, pod := range x.pods {
		if pod.Node == "" || pod.Finished() || x.holdOn(pod.Node) != nil || !x.past(waitingSince(pod), patience) {
			continue
		}
		if state := x.health(pod.Node); state.down() {
			d := x.nodeDown(&hold{node: pod.Node, attachment: x.attachmentOn(pod.Node), pods: []*snapshot.Pod{pod}}, state)
			d.say("Pod %s, which wants %s, is bound to node %s, and that node %s.", pod.Key(), x.name(), pod.Node, state)
			d.needs(snapshot.KindLeases)
			return d.blameDeadNode()
		}
	}
	return nil
}
