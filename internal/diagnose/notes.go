package diagnose

import (
	"fmt"
	"strings"

	"unmoor.io/unmoor/internal/snapshot"
)

// notes lists what an earlier repair has left in the cluster.
func (c *cluster) notes() []string {
	var notes []string
	for node := range c.Nodes.Unordered() {
		for _, taint := range node.Taints {
			if strings.HasPrefix(taint.Key, snapshot.HoldTaintPrefix) {
				notes = append(notes, fmt.Sprintf("Node %s takes no new pods: a repair left the taint %s on it. `unmoor fix` lifts it once that is safe.", node.Name, taint.Key))
			}
		}
	}
	for lease := range c.Leases.Unordered() {
		if _, journal := lease.Labels[snapshot.JournalLabel]; journal && lease.Namespace == snapshot.JournalNamespace {
			notes = append(notes, fmt.Sprintf("A repair is under way, or waits to lift a fence or a taint: see Lease %s. `unmoor fix` finishes it once that is safe.", lease.Key()))
		}
	}
	return sortedSet(notes)
}
