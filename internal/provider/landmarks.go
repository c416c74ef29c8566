package provider

import "unmoor.io/unmoor/internal/snapshot"

// findLandmarks collects what can vouch for a "not found" about the machines in question.
func findLandmarks(questions snapshot.Questions, snap *snapshot.Snapshot) Landmarks {
	asked := map[string][]snapshot.Disk{}
	for _, disk := range questions.Disks {
		asked[disk.Driver] = append(asked[disk.Driver], disk)
	}
	landmarks := Landmarks{Disks: map[string][]snapshot.Disk{}, Siblings: siblings(snap)}
	for _, machine := range questions.Machines {
		disks := heldBy(machine, snap)
		if len(disks) == 0 && machine.NodeID != "" {
			// Its attachments may be gone by now. A driver works in one account,
			// so its other disks are where its machines are.
			disks = asked[machine.Driver]
		}
		landmarks.Disks[machine.Key()] = disks
	}
	return landmarks
}

// heldBy returns the disks that were attached to this very machine. An attach
// that never worked shows nothing about where the machine is.
func heldBy(machine snapshot.Machine, snap *snapshot.Snapshot) []snapshot.Disk {
	var disks []snapshot.Disk
	for _, a := range snap.AttachmentsOn(machine.Node) {
		if !a.Attached || a.NodeID != "" && !machine.Is(a.NodeID) {
			continue
		}
		if volume := snap.Volumes.Named(a.Volume); volume != nil {
			disks = append(disks, volume.Disk)
		} else if a.Inline != nil {
			disks = append(disks, *a.Inline)
		}
	}
	return disks
}

// siblings returns the machines of the cluster's nodes, those that are ready first.
func siblings(snap *snapshot.Snapshot) []snapshot.Machine {
	var ready, others []snapshot.Machine
	for _, node := range snap.Nodes.All() {
		machine := snapshot.Machine{Node: node.Name, ProviderID: node.ProviderID}
		switch {
		case node.ProviderID == "":
		case node.IsReady():
			ready = append(ready, machine)
		default:
			others = append(others, machine)
		}
	}
	return append(ready, others...)
}
