package diagnose

import (
	api "unmoor.io/unmoor/api/v1alpha1"
)

// unknown shows the evidence for a waiter that fits no cause. The complaint may be nil.
func (x *subject) unknown(w *waiter, said *complaint) *draft {
	d := x.open(api.CauseUnknown, w, nil)
	d.Culprit = "pod/" + w.Key().String()
	d.atMost(api.Possible)
	d.cite(podSource(w.Pod), "%s", x.podState(w.Pod))
	d.quote(said)
	if said != nil {
		d.say("Pod %s has waited %s for %s, with an error that unmoor does not recognise.", w.Key(), x.age(w.since), x.name())
	} else {
		d.say("Pod %s has waited %s to start, and nothing that unmoor could read says why.", w.Key(), x.age(w.since))
	}
	d.advise("Read the pod's events, then the logs of the kubelet and the storage driver.")
	d.suggest(describePod(w.Pod))
	if w.Node != "" {
		if state := x.health(w.Node); state.down() || state.gone {
			d.also("Its own node, %s, %s.", w.Node, state)
			d.citeHealth(w.Node, state)
		}
		d.suggest(x.kubeletLog(w.Node))
	}
	d.avoid("Do not force-delete pods, detach disks or strip finalizers on a guess.")
	return d
}

// heldByUnseen covers a Multi-Attach event whose holder is nowhere in what was read.
func (x *subject) heldByUnseen(w *waiter) *draft {
	if w.multiAttach == nil || x.hasAttachmentObjects() {
		return nil
	}
	d := x.unknown(w, x.warning(w))
	d.say("Another node holds %s, so pod %s waits. What could be read does not show which node, or why.", x.name(), w.Key())
	d.advise("Diagnose again with nodes, PersistentVolumes and VolumeAttachments, or ask someone who may read them.")
	d.Remedy.Commands = []string{kubectl("get", "nodes,volumeattachments")}
	return d
}
