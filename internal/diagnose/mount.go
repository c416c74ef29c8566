package diagnose

import (
	"cmp"
	"slices"
	"time"

	api "unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

// notMounted judges an overdue waiter whose node has the volume, or needs no attach.
func (x *subject) notMounted(w *waiter) *draft {
	if !x.attached(w) {
		return nil
	}
	for _, rule := range []func(*subject, *waiter) *draft{
		(*subject).noDevice,
		(*subject).staleLock,
		(*subject).filesystemDamaged,
		(*subject).pluginGone,
		(*subject).mountBlocked,
		(*subject).statusMismatch,
		(*subject).ownershipReported,
		(*subject).otherMountError,
	} {
		if d := rule(x, w); d != nil {
			return d
		}
	}
	return nil
}

// openMount starts a finding about the waiter's own node that rests on a mount error.
func (x *subject) openMount(cause api.Cause, w *waiter, said *complaint) *draft {
	d := x.open(cause, w, x.holdOn(w.Node))
	d.restOn(said)
	return d
}

func (x *subject) filesystemDamaged(w *waiter) *draft {
	said := w.mountError(api.CauseFilesystemDamaged)
	if said == nil {
		return nil
	}
	d := x.openMount(api.CauseFilesystemDamaged, w, said)
	d.say("%s reached node %s, but its filesystem is damaged and will not mount.", x.title(), w.Node)
	d.advise("Take a snapshot of the disk first. Then repair a copy of it, or restore from a backup.")
	d.suggest(describePod(w.Pod), kubectl("get", "volumesnapshotclasses"))
	d.avoid("Do not run fsck -y or xfs_repair -L without a snapshot: they throw away what they cannot mend.")
	return d
}

// pluginGone trusts the error only while it is the latest: every new node gives it for a moment.
func (x *subject) pluginGone(w *waiter) *draft {
	var said *complaint
	if len(w.mountErrors) > 0 {
		said = &w.mountErrors[0]
	}
	if said != nil && said.Cause == api.CauseNodePluginMissing || x.unregistered(w) && x.settled(w) {
		return x.pluginMissing(w, said)
	}
	return nil
}

func (x *subject) mountBlocked(w *waiter) *draft {
	said := w.mountError(api.CauseMountBlocked)
	if said != nil && said.Weak && w.RecursiveChown {
		// A bare timeout is what a long change of ownership looks like.
		return nil
	}
	// If the provider shows the disk on this machine, a missing device is the host's fault.
	if said == nil && !x.skipsAttach() {
		said = w.mountError(api.CausePhantomAttachment)
	}
	if said == nil {
		return nil
	}
	d := x.openMount(api.CauseMountBlocked, w, said)
	d.Culprit = "node/" + w.Node
	d.say("%s reached node %s, but something there blocks the mount. This is not an attach problem.", x.title(), w.Node)
	d.advise("Find the first error in the log of the driver's node plugin on %s; later ones only repeat it. Look for multipathd or udev holding the device, or a mount that hangs.", w.Node)
	d.suggest(podsOnNode(w.Node), x.kubeletLog(w.Node))
	d.avoid("Do not rm anything under the kubelet's folder: the volume may be mounted there.")
	return d
}

func (x *subject) ownershipReported(w *waiter) *draft {
	if len(w.mountErrors) == 0 || w.mountErrors[0].Cause != api.CauseOwnershipChangeSlow {
		return nil
	}
	d := x.ownershipSlow(w)
	d.restOn(&w.mountErrors[0])
	return d
}

func (x *subject) ownershipSlow(w *waiter) *draft {
	const leastGuess = 10 * time.Minute
	d := x.open(api.CauseOwnershipChangeSlow, w, x.holdOn(w.Node))
	o := x.ownerOf(w.Pod)
	d.Culprit = o.reference()
	d.ClearsBy = x.At.Add(leastGuess)
	if !w.since.IsZero() {
		d.ClearsBy = latest(d.ClearsBy, x.At.Add(x.At.Sub(w.since)))
	}
	d.say("The kubelet on node %s is changing the owner of every file in %s before pod %s starts. It takes as long as there are files, so the time given is a guess.",
		w.Node, x.name(), w.Name)
	if w.RecursiveChown {
		d.cite(podSource(w.Pod), "sets fsGroup without fsGroupChangePolicy: OnRootMismatch")
	}
	d.advise("Wait. Once the pod runs, set securityContext.fsGroupChangePolicy: OnRootMismatch in %s, so that the next start skips this.", o)
	d.suggest(kubectl("get", "pod", w.Name, "-n", w.Namespace, "--watch"))
	d.avoid("Do not restart the pod: the change starts over.")
	return d
}

// otherMountError keeps an error that fits no cause with the claim that it is about.
func (x *subject) otherMountError(w *waiter) *draft {
	if len(w.mountErrors) == 0 {
		return nil
	}
	switch said := &w.mountErrors[0]; {
	case said.Cause == api.CauseWrongZone:
		return x.zoneRefused(w, said)
	case said.Cause == api.CausePodSpecError || said.Cause == api.CauseMountBlocked:
		// These belong to the pod: a missing Secret, or a timeout while ownership changes.
		return nil
	default:
		return x.unknown(w, said)
	}
}

// noDevice finds an attachment that exists only in Kubernetes.
func (x *subject) noDevice(w *waiter) *draft {
	if x.skipsAttach() {
		return nil
	}
	said := w.mountError(api.CausePhantomAttachment)
	fact, known := x.placement()
	if holder, found := x.holderOn(fact, w.Node); known && found && holder.State == snapshot.Attached {
		return nil
	}
	va := w.attachment
	machine, _ := x.machineFact(w.Node)
	d := x.phantom(w, x.holdOn(w.Node), w.Node)
	switch successor := x.replacedID(w.Node); {
	case successor != "":
		d.also("The machine was replaced under the same name.")
		d.HolderMachine = va.NodeID
		d.cite(attachmentSource(va), "was made for machine %s", va.NodeID)
		d.cite("CSINode "+w.Node, "is now machine %s", successor)
	case va != nil && machine.Trouble == "" && machine.Power == snapshot.Replaced:
		d.also("The machine was replaced under the same name.")
		d.cite(providerSource(machine.Answer), "another machine now has the name of the one that the attachment was made for")
	case known && va != nil && x.lacks(fact, va) && (said != nil || x.restingAt(fact.Asked)):
		d.citeDisk(fact)
	case said != nil:
		d.atMost(said.Confidence())
		d.Remedy.Commands = slices.DeleteFunc([]string{diskCheck(x.disk), x.fix()}, func(c string) bool { return c == "" })
	default:
		return nil
	}
	d.quote(said)
	return d
}

func (x *subject) phantom(w *waiter, h *hold, node string) *draft {
	d := x.open(api.CausePhantomAttachment, w, h)
	d.HolderNode, d.Culprit = node, "node/"+node
	d.needsPrecedents()
	d.say("Kubernetes believes that %s is attached to node %s, but the disk is not on that machine.", x.name(), node)
	d.advise("With no container using it, delete the VolumeAttachment, so that Kubernetes attaches the disk afresh. unmoor fix checks that first.")
	if w == nil && h != nil && slices.ContainsFunc(h.pods, (*snapshot.Pod).Started) {
		d.also("A pod there has lost its disk.")
		d.Remedy.Summary = "Stop the pod first. " + d.Remedy.Summary
	}
	d.suggest(cmp.Or(x.fix(), diskCheck(x.disk)))
	d.avoid("Do not attach the disk by hand, and do not delete the claim.")
	return d
}
