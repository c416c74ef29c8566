package sim

import (
	"slices"

	"unmoor.io/unmoor/internal/snapshot"
)

// belief is what the attach/detach controller remembers of a disk on one node.
type belief struct {
	state attachState
	// inUse is the last that it saw of the Node's volumesInUse, which outlives the Node.
	inUse bool
}

type attachState int

const (
	detached attachState = iota
	attaching
	attached
	detaching
	// detachFailed no longer keeps the disk from other nodes.
	detachFailed
)

// reconcile is one pass of the attach/detach controller, and then of the attacher.
func (d *disk) reconcile() {
	pods := d.w.api.PodsUsing(d.claim())
	for i := range nodeCount {
		wanted := slices.ContainsFunc(pods, func(p *snapshot.Pod) bool { return p.Node == nodeName(i) && (!p.Deleting() || p.Started()) })
		d.reconcileOn(i, wanted)
		d.serve(i)
	}
}

func (d *disk) reconcileOn(i int, wanted bool) {
	w, b := d.w, &d.beliefs[i]
	node, attachment := w.api.Nodes.Named(nodeName(i)), w.api.Attachments.Named(d.attachments[i])
	b.noteUse(node, d.unique)
	was := b.state
	switch {
	case was == detached:
		if wanted && node != nil && d.isFree() && (attachment == nil || !attachment.Deleting()) {
			b.state = attaching
			d.createAttachment(i)
		}
	case was >= detaching || was == attaching && attachment == nil:
		b.state = afterDetach(was, attachment)
	case !wanted && !b.inUse:
		b.state = detaching
		w.deleteAttachment(attachment)
	case was == attaching && attachment.Attached && !attachment.Deleting():
		b.state = attached
	}
	if b.state != was {
		w.stir()
	}
	if node != nil && slices.Contains(node.Attached, d.unique) != (b.state == attached) {
		edit(w, node, func(n *snapshot.Node) { n.Attached = toggled(n.Attached, d.unique) })
	}
}

func (b *belief) noteUse(node *snapshot.Node, volume string) {
	if node != nil {
		b.inUse = slices.Contains(node.InUse, volume)
	}
	// The forced detach is kept only where it can do no harm.
	b.inUse = b.inUse && (node != nil && node.IsReady() || b.state != attaching)
}

func afterDetach(was attachState, attachment *snapshot.Attachment) attachState {
	switch {
	case attachment == nil || !attachment.Deleting():
		return detached
	case attachment.DetachError != nil:
		return detachFailed
	}
	return was
}

func toggled(names []string, name string) []string {
	if slices.Contains(names, name) {
		return slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n == name })
	}
	return append(slices.Clip(names), name)
}

func (d *disk) isFree() bool {
	return !slices.ContainsFunc(d.beliefs[:], func(b belief) bool { return b.state != detached && b.state != detachFailed })
}

// recheckAttachments is how the controller notices that a VolumeAttachment was deleted.
func (w *world) recheckAttachments() {
	for _, d := range w.disks {
		for i := range d.beliefs {
			if d.beliefs[i].state == attached && !w.apiDown() && w.api.Attachments.Named(d.attachments[i]) == nil {
				d.beliefs[i].state = detached
				w.stir()
			}
		}
	}
}

func (d *disk) createAttachment(i int) {
	if w := d.w; w.api.Attachments.Named(d.attachments[i]) == nil {
		d.attacher[i].retryAt = 0
		w.put(&snapshot.Attachment{Meta: w.meta("", d.attachments[i]), Driver: d.Driver, Node: nodeName(i), Volume: d.volume()})
	}
}

func (w *world) deleteAttachment(a *snapshot.Attachment) {
	switch {
	case a == nil || a.Deleting():
	case len(a.Finalizers) == 0:
		w.removeAttachment(a)
	default:
		edit(w, a, func(a *snapshot.Attachment) { a.Deleted = w.clock() })
		w.retryAttachment(a)
	}
}

func (w *world) removeAttachment(a *snapshot.Attachment) {
	w.api.Attachments.Delete(a.Key())
	w.stir()
}
