package sim

import (
	"slices"
	"time"

	"unmoor.io/unmoor/internal/snapshot"
)

// disk is a volume as the storage system has it.
type disk struct {
	snapshot.Disk
	w    *world
	name string
	kind Storage
	// unique and attachments are its names in Kubernetes.
	unique      string
	attachments [nodeCount]string

	// on is the machine that the provider has it attached to.
	on     *machine
	mounts []*mount
	// lapsing is a machine without power that Ceph lists as a watcher until lapses.
	lapsing *machine
	lapses  time.Duration

	beliefs  [nodeCount]belief
	attacher [nodeCount]attacherWork
}

// mount writes whenever its machine runs and the storage lets it.
type mount struct {
	machine *machine
	// pod is nil once the kubelet has lost the mount, which then lasts until a reboot.
	pod *localPod
	// refused is set once a write has failed, and overtaken once another machine has written.
	refused, overtaken bool
}

func driverOf(kind Storage) string {
	switch kind {
	case Hypervisor:
		return "ebs.csi.aws.com"
	case Reattaching:
		return "pd.csi.storage.gke.io"
	case ViaDriver:
		return "csi.hetzner.cloud"
	case ISCSI:
		return "csi.packet.net"
	case RBD:
		return "rbd.csi.ceph.com"
	case RookFlex:
		return "ceph.rook.io/rook-ceph"
	default:
		return "nfs.csi.k8s.io"
	}
}

func (w *world) newDisk(name string, kind Storage) *disk {
	d := &disk{Disk: snapshot.Disk{Driver: driverOf(kind), Handle: "vol-" + name}, w: w, name: name, kind: kind}
	d.unique = d.UniqueName()
	for i := range d.attachments {
		d.attachments[i] = d.AttachmentName(nodeName(i))
	}
	if d.IsCSI() {
		w.put(&snapshot.CSIDriver{Meta: w.meta("", d.Driver), AttachRequired: kind.attaches()})
	}
	w.disks = append(w.disks, d)
	return d
}

func (w *world) diskOf(named snapshot.Disk) *disk {
	return w.disks[slices.IndexFunc(w.disks, func(d *disk) bool { return d.Handle == named.Handle })]
}

func (d *disk) claim() snapshot.Key { return snapshot.Key{Namespace: namespace, Name: d.name} }
func (d *disk) volume() string      { return "pv-" + d.name }

// accepts reports whether the storage takes the machine's writes.
func (d *disk) accepts(m *machine) bool {
	switch {
	case d.kind.isHypervisor():
		return d.on == m
	case d.kind.isCeph():
		return !slices.Contains(d.w.blocked, m.cephAddress)
	}
	return true
}

// admits reports whether the pod can mount the disk now.
func (d *disk) admits(m *machine, pod *localPod) bool {
	switch {
	case !d.accepts(m) || d.kind == ISCSI && d.on != m:
		return false
	case d.kind == RookFlex:
		return d.takeRecord(m, pod)
	}
	return true
}

func (d *disk) isUsedBy(pod *localPod) bool { return slices.Contains(pod.app.disks, d) }

func (d *disk) mountOn(m *machine) *mount {
	if i := slices.IndexFunc(d.mounts, func(o *mount) bool { return o.machine == m }); i >= 0 {
		return d.mounts[i]
	}
	return nil
}

func (d *disk) mount(m *machine, pod *localPod) {
	for _, other := range d.mounts {
		other.overtaken = other.overtaken || other.machine != m
	}
	d.mounts = append(d.mounts, &mount{machine: m, pod: pod})
	d.w.witness()
}

// unmount cannot flush a mount whose writes have failed, so that one stays.
func (d *disk) unmount(m *machine, pod *localPod) {
	d.mounts = slices.DeleteFunc(d.mounts, func(o *mount) bool {
		if o.pod != pod {
			return false
		}
		o.pod = nil
		return !o.refused
	})
	if d.kind == RookFlex && d.mountOn(m) == nil {
		d.w.clearRecord(d.volume(), m.name)
	}
}

// takeRecord is Rook's agent, which keeps the record in the API server.
func (d *disk) takeRecord(m *machine, pod *localPod) bool {
	record := d.w.api.RookRecords.Get(recordKey(d.volume()))
	if !m.talks() || record != nil && len(record.Entries) > 0 && record.Entries[0].Node != m.name {
		return false
	}
	// The agent reads the pod as well.
	if listed := d.w.api.Pods.Get(pod.Key()); listed == nil || listed.UID != pod.UID {
		return false
	}
	key := recordKey(d.volume())
	d.w.put(&snapshot.RookRecord{
		Meta: d.w.meta(key.Namespace, key.Name), Resource: "volumes",
		Entries: []snapshot.RookEntry{{Node: m.name, PodNamespace: namespace, PodName: pod.Name}},
	})
	return true
}

func recordKey(volume string) snapshot.Key { return snapshot.Key{Namespace: "rook-ceph", Name: volume} }

func (w *world) clearRecord(volume, node string) {
	if record := w.api.RookRecords.Get(recordKey(volume)); record != nil && len(record.Entries) > 0 && record.Entries[0].Node == node {
		edit(w, record, func(r *snapshot.RookRecord) { r.Entries = nil })
	}
}

// publish and unpublish are the CSI driver. They return the text of its error.
func (d *disk) publish(m *machine) string {
	switch {
	case d.kind.isCeph() || d.on == m:
		return ""
	case m.power == snapshot.Gone:
		return "rpc error: code = Internal desc = the instance is terminated"
	case d.on != nil:
		return "rpc error: code = FailedPrecondition desc = volume is attached to the wrong droplet (" + d.on.id + "), detach the volume to fix it"
	}
	d.on = m
	d.w.log("%s is attached to %s", d.name, m.name)
	d.w.witness()
	return ""
}

func (d *disk) unpublish(m *machine) string {
	switch {
	case d.kind.isCeph():
		return ""
	case d.w.now < d.w.driverBack:
		return "rpc error: code = Internal desc = could not detach"
	case !d.detach(m):
		return "422 Cannot detach since volume is actively being used on your server"
	}
	return ""
}

// detach reports false if the storage refuses.
func (d *disk) detach(m *machine) bool {
	if d.on != m {
		return true
	}
	if d.kind == ISCSI && m.computes() && d.mountOn(m) != nil {
		return false
	}
	d.on = nil
	d.w.log("%s is detached from %s", d.name, m.name)
	d.w.witness()
	return true
}
