package diagnose_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/internal/snapshot"
)

func TestClaimsAndSpecs(t *testing.T) {
	const spec = "pod-spec-error certain needs-action"
	check(t, []scenario{
		{name: "volume deleting", want: "volume-deleting certain needs-action @a", says: "data would go", stage: func(w *world) { w.serving(); w.volume.Deleted = w.At }},
		{name: "claim deleting outranks a dead node", want: "claim-deleting certain needs-action @a", stage: func(w *world) { w.serving(); w.down("a"); w.claim.Deleted = w.At }},
		{name: "claim deleting, unwanted", stage: func(w *world) { w.claim.Deleted = w.ago(500) }},
		{name: "absent claim, 89 s", stage: func(w *world) { w.waiter("new", "", 89, "typo") }},
		{name: "absent claim, 90 s", want: spec, stage: func(w *world) { w.waiter("new", "", 90, "data", "typo") }},
		{name: "ephemeral claim not made", want: spec, says: "volumeClaimTemplate", stage: func(w *world) { w.waiter("new", "", 90, "new-v0").Volumes[0].Ephemeral = true }},
		{name: "listed twice", want: spec, says: "twice", stage: func(w *world) { w.attached("b"); w.waiter("new", "b", 90, "data", "data") }},
		{name: "two volumes, one disk", want: spec + " @a", stage: func(w *world) { w.serving(); w.bind("twin", "other", w.volume.Disk); w.waiter("new", "b", 90, "other") }},
		{name: "an unused twin", want: "attach-stuck likely unknown", stage: func(w *world) { w.bind("twin", "other", w.volume.Disk); w.attachFails("") }},
		{name: "pending with no pod", stage: func(w *world) { w.claim.Phase = corev1.ClaimPending }},
		{name: "volume object gone", want: "volume-missing certain needs-action", stage: func(w *world) {
			w.claim.Phase = corev1.ClaimLost
			w.Volumes.Delete(w.volume.Key())
			w.waiter("new", "", 90)
		}},
		{name: "missing Secret, no claim", want: "pod-spec-error likely needs-action", says: "secret tls", stage: func(w *world) {
			w.event(w.waiter("new", "b", 90, ""), 1, "FailedMount", `MountVolume.SetUp failed for volume "v0" : secret "tls" not found`)
		}},
		{name: "a slow pod with no volume trouble", stage: func(w *world) { w.waiter("new", "b", 900, "") }},
	})
}

func TestAnAttacherThatCannotWork(t *testing.T) {
	check(t, []scenario{{name: "its driver is down", want: "attacher-missing likely needs-action", stage: func(w *world) {
		w.attachFails("rpc error: code = Unavailable desc = dial unix /csi/csi.sock: connect: connection refused")
	}}})
}

func TestScheduling(t *testing.T) {
	const conflict = "0/2 nodes are available: 1 node(s) had volume node affinity conflict, "
	onlyOnA := func(w *world) {
		w.volume.NodeAffinity = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{"one"}}},
		}}}
		w.Nodes.Named("a").Labels = map[string]string{"zone": "one"}
	}
	check(t, []scenario{
		{name: "the zone's only node is cordoned", want: "wrong-zone certain needs-action", stage: func(w *world) {
			onlyOnA(w)
			w.Nodes.Named("a").Unschedulable = true
			w.bind("pv2", "logs", snapshot.Disk{Driver: ebs, Handle: "vol-2"})
			w.waiter("new", "", 1, "logs", "data").Unschedulable = conflict + "1 node(s) were unschedulable."
		}},
		{name: "the zone is short of CPU", want: "wrong-zone likely needs-action", stage: func(w *world) { onlyOnA(w); w.waiter("new", "", 1).Unschedulable = conflict + "1 Insufficient cpu." }},
		{name: "the zone is short of slots", want: "attach-limit likely needs-action", stage: func(w *world) {
			onlyOnA(w)
			w.waiter("new", "", 1).Unschedulable = conflict + "1 node(s) exceed max volume count."
		}},
		{name: "only CPU", want: "not-a-volume-problem likely unknown", stage: func(w *world) { w.waiter("new", "", 90).Unschedulable = "2 Insufficient cpu." }},
	})
}

func TestAttaching(t *testing.T) {
	fails := func(text string) func(*world) { return func(w *world) { w.attachFails(text) } }
	check(t, []scenario{
		{name: "young and quiet", stage: func(w *world) { w.waiter("new", "b", 89); w.attaching("b", "") }},
		{name: "young with a warning", want: "handover likely clears-by-itself", stage: func(w *world) { w.waiter("new", "b", 89); w.attaching("b", "server is locked") }},
		{name: "hangs", want: "attach-stuck likely unknown", stage: fails("")},
		{name: "only just requested after a long wait", stage: func(w *world) { va := w.attachFails(""); va.Created, va.Finalizers = w.ago(1), nil }},
		{name: "hangs on a full node", want: "attach-limit likely needs-action", stage: func(w *world) {
			w.attachFails("context deadline exceeded")
			w.volume, _ = w.bind("pv2", "logs", snapshot.Disk{Driver: ebs, Handle: "vol-2"})
			w.attached("b")
			w.CSINodes.Named("b").Drivers[0].Slots = new(int32(1))
		}},
		{name: "renamed driver", driver: "com.digitalocean.csi.dobs", want: "attacher-missing certain needs-action", says: "nearest is dobs.csi.digitalocean.com", stage: func(w *world) {
			w.attachFails("").Finalizers = nil
			w.CSINodes.Named("a").Drivers[0].Name, w.CSINodes.Named("b").Drivers[0].Name = "csi.hetzner.cloud", "dobs.csi.digitalocean.com"
		}},
		{name: "the target is not the holder", want: "dangling-attachment likely needs-action", stage: fails(`Could not attach volume "vol-1" to node "i-b": VolumeInUse: vol-1 is already attached to an instance`)},
		{name: "holder before target", want: "dangling-attachment likely needs-action @a", stage: fails("disk(x) already attached to node(i-a), could not be attached to node(b)")},
		{name: "holder outside", want: "dangling-attachment likely needs-action", says: "machine 4711", stage: fails(`volume "x" is attached to the wrong droplet (4711), detach the volume to fix it`)},
		{name: "a namesake in another project", want: "dangling-attachment likely needs-action", stage: fails("is already being used by 'projects/other/zones/z/instances/b'")},
		{name: "held here", want: "already-attached-here likely needs-action @b", stage: fails("volume x is already attached to instances: i-b")},
		{name: "a missing machine is not lost data", want: "unknown possible unknown", says: "cannot find the machine", stage: fails("rpc error: code = NotFound desc = failed to publish volume: server not found")},
		{name: "strange error", want: "unknown possible unknown", stage: fails("rpc error: code = Internal desc = the hamster is tired")},
	})
}

func TestMounting(t *testing.T) {
	const pending = "rpc error: code = Aborted desc = an operation with the given Volume ID x already exists"
	const unregistered = "driver name x not found in the list of registered CSI drivers"
	fails := func(texts ...string) func(*world) { return func(w *world) { w.mountFails(texts...) } }
	check(t, []scenario{
		{name: "no device", want: "phantom-attachment likely needs-action @b", stage: fails("Failed to find device path /dev/xvdaa")},
		{name: "a lock outranks its retries", driver: rbd, want: "stale-lock likely needs-action", stage: fails("rbd image a/b is still being used", pending)},
		{name: "plugin gone, CSINode stale", want: "node-plugin-missing likely needs-action", stage: fails(unregistered)},
		{name: "plugin came up", want: "mount-blocked likely needs-action @b", stage: fails(unregistered, pending)},
		{name: "strange error", want: "unknown possible unknown", stage: fails("mount.nfs: the hamster is tired")},
		{name: "silence", want: "unknown possible unknown", stage: fails()},
		{name: "absent from volumesAttached", want: "status-mismatch certain needs-action @b", stage: func(w *world) { w.mountFails(); w.Nodes.Named("b").Attached = nil }},
		{name: "attachment removed", want: "status-mismatch certain needs-action", stage: func(w *world) { w.mountFails(); w.Attachments = snapshot.New().Attachments }},
		{name: "fsGroup and silence", want: "ownership-change-slow possible clears-by-itself @b", stage: func(w *world) { w.mountFails().RecursiveChown = true }},
		{name: "fsGroup on raw block", want: "unknown possible unknown", stage: func(w *world) { w.mountFails().RecursiveChown, w.volume.Block = true, true }},
		{name: "fsGroup reported", want: "ownership-change-slow likely clears-by-itself @b", stage: func(w *world) {
			w.event(w.mountFails(), 1, "VolumePermissionChangeInProgress", "Setting volume ownership for /var/lib/kubelet/pods/u/volumes/kubernetes.io~csi/pv/mount, processed 9 files.")
		}},
		{name: "fsGroup and a missing ConfigMap", want: "pod-spec-error likely needs-action", stage: func(w *world) {
			pod := w.mountFails()
			pod.RecursiveChown = true
			w.event(pod, 1, "FailedMount", `MountVolume.SetUp failed for volume "conf" : configmap "c" not found`)
		}},
		{name: "raw block", want: "mount-blocked likely needs-action @b", stage: func(w *world) {
			w.event(w.mountFails(), 1, "FailedMapVolume", `MapVolume.SetUpDevice failed for volume "pv" : `+pending)
		}},
		{name: "past the mount, no network", want: "not-a-volume-problem likely unknown", stage: func(w *world) { w.event(w.mountFails(pending), 1, "FailedCreatePodSandBox", "no IP") }},
		{name: "cannot mount again after a reboot", want: "filesystem-damaged likely needs-action @b", stage: func(w *world) {
			pod := w.mountFails("mount: Structure needs cleaning")
			pod.Phase, pod.Containers = corev1.PodRunning, []snapshot.Container{{Terminated: true, ExitCode: 255, Changed: w.ago(200)}}
		}},
	})
}
