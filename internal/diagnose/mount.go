package diagnose

import (
	"time"

	api "unmoor.io/unmoor/api/v1alpha1"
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
	d.suggest(kubectlOn("get", "pod", w.Name, "-n", w.Namespace, "--watch"))
	d.avoid("Do not restart the pod: the change starts over.")
	return d
}

// otherMountError keeps an error that fits no cause with the claim that it is about.
func (x *subject) otherMountError(w *waiter) *draft {
	if len(w.mountErrors) == 0 {
		return nil
	}
	switch said := &w.mountErrors[0]; said.Cause {
	case api.CauseWrongZone:
		return x.zoneRefused(w, said)
	case api.CausePodSpecError, api.CauseMountBlocked:
		// These belong to the pod: a missing Secret, or a timeout while ownership changes.
		return nil
	default:
		return x.unknown(w, said)
	}
}
