package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"unmoor.io/unmoor/internal/snapshot"
)

// addressesOf returns every address that the machine is known by.
func (r *run) addressesOf(m snapshot.Machine, fact snapshot.DiskFact) []string {
	all := slices.Concat(m.Addresses, fact.ClientAddresses[m.Node])
	if node := r.s.Nodes.Named(m.Node); node != nil && runsOn(r.s, node, m) {
		all = slices.Concat(all, node.Addresses, declaredAddresses(node))
	}
	var addresses []string
	for _, text := range all {
		if address, err := netip.ParseAddr(strings.TrimSpace(text)); err == nil {
			addresses = append(addresses, address.Unmap().String())
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func declaredAddresses(node *snapshot.Node) []string {
	return strings.FieldsFunc(node.Annotations[snapshot.StorageAddressesAnnotation], func(c rune) bool { return c == ',' || c == ' ' })
}

// fenceAddresses returns all of the machine's addresses, provided that they are
// its alone and that the storage is known to see it at one of them. They come from
// the machine's identity, never from whoever watches the image: that may be the new node.
func (r *run) fenceAddresses(v *Volume) ([]string, *Refusal) {
	fact, node := r.diskFact(v), r.node()
	addresses := r.addressesOf(r.Machine, fact)
	off := "the machine being off (--power-off, or --node-is-off once it is)"
	if len(addresses) == 0 {
		return nil, refusal(CannotFence, "no address of "+r.Machine.Node+" is known", off)
	}
	if owner, address := r.sharedAddress(addresses, fact); owner != "" {
		return nil, refusal(CannotFence, fmt.Sprintf("a fence on %s would also cut off %s", address, owner), off)
	}
	// A watcher lapses 30 s after its client goes quiet, so having seen one counts for the rest of the work.
	seen := len(r.holdsOf(v, r.machineFor(v)).mine) > 0 || len(fact.ClientAddresses[r.Machine.Node]) > 0 ||
		node != nil && len(declaredAddresses(node)) > 0 || !v.Cut.IsZero() ||
		slices.ContainsFunc(r.Fences, func(b Block) bool { return sameCeph(b.Disk, v.Disk) })
	if !seen {
		return nil, refusal(CannotFence, fmt.Sprintf("nothing shows that %s reaches the storage from %s, so a fence could miss it", r.Machine.Node, list(addresses)),
			fmt.Sprintf("its addresses in the node's %s annotation; or %s", snapshot.StorageAddressesAnnotation, off))
	}
	return addresses, nil
}

func sameCeph(a, b snapshot.Disk) bool {
	differs := func(key string) bool { return a.Attributes[key] != b.Attributes[key] }
	return a.Driver == b.Driver && !slices.ContainsFunc([]string{"clusterID", "monitors", "clusterNamespace", "clusterName"}, differs)
}

// sharedAddress returns someone else who is at one of the addresses.
func (r *run) sharedAddress(addresses []string, fact snapshot.DiskFact) (owner, address string) {
	if address := firstAmong(addresses, fact.ServerAddresses); address != "" {
		return "the storage's own daemons there", address
	}
	if node, address := r.nodeAt(addresses, fact); node != "" {
		return node, address
	}
	for _, journal := range journalsBut(r.s, r.Name) {
		for _, block := range journal.Fences {
			if address := firstAmong(addresses, block.Addresses); address != "" {
				return "an earlier machine whose fence is recorded in " + journal.Name, address
			}
		}
	}
	return "", ""
}

// nodeAt returns a node of another name that is at one of the addresses.
func (r *run) nodeAt(addresses []string, fact snapshot.DiskFact) (name, address string) {
	for _, node := range r.s.Nodes.All() {
		other := snapshot.Machine{Node: node.Name, Addresses: slices.Concat(node.Addresses, declaredAddresses(node))}
		if address := firstAmong(addresses, r.addressesOf(other, fact)); address != "" && node.Name != r.Machine.Node {
			return node.Name, address
		}
	}
	return "", ""
}

func firstAmong(addresses, others []string) string {
	if i := slices.IndexFunc(addresses, func(a string) bool { return slices.Contains(others, a) }); i >= 0 {
		return addresses[i]
	}
	return ""
}
