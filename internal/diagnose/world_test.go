package diagnose_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/snapshot"
)

const ebs = "ebs.csi.aws.com"

// world is a cluster for tests to bend: Ready nodes a and b, and the claim shop/data,
// bound to volume pv. Objects are changed in place, except where an index covers the field.
type world struct {
	*snapshot.Snapshot
	claim  *snapshot.Claim
	volume *snapshot.Volume
}

func newWorld(driver string) *world {
	w := &world{Snapshot: snapshot.New()}
	w.At = time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	for _, kind := range []snapshot.Kind{
		snapshot.KindPods, snapshot.KindClaims, snapshot.KindVolumes, snapshot.KindAttachments, snapshot.KindNodes,
		snapshot.KindLeases, snapshot.KindCSINodes, snapshot.KindCSIDrivers, snapshot.KindStorageClasses, snapshot.KindEvents,
		snapshot.KindDeployments, snapshot.KindReplicaSets, snapshot.KindStatefulSets, snapshot.KindJobs,
	} {
		w.Coverage[kind] = snapshot.Reading{Everywhere: true}
	}
	w.volume, w.claim = w.bind("pv", "data", snapshot.Disk{Driver: driver, Handle: "vol-1"})
	w.node("a")
	w.node("b")
	return w
}

func (w *world) ago(seconds int) time.Time { return w.At.Add(-time.Duration(seconds) * time.Second) }

func (w *world) meta(namespace, name string) snapshot.Meta {
	return snapshot.Meta{Namespace: namespace, Name: name, Created: w.ago(100_000)}
}

func (w *world) node(name string) {
	w.Put(&snapshot.Node{Meta: w.meta("", name), Ready: corev1.ConditionTrue, ProviderID: "aws:///us-east-1a/i-" + name, Addresses: []string{"fd00::" + name}})
	w.Put(&snapshot.CSINode{Meta: w.meta("", name), Drivers: []snapshot.NodeDriver{{Name: w.volume.Disk.Driver, NodeID: "i-" + name}}})
	w.Put(&snapshot.Lease{Meta: w.meta(snapshot.NodeLeaseNamespace, name), Renewed: w.At})
}

func (w *world) bind(volume, claim string, disk snapshot.Disk) (*snapshot.Volume, *snapshot.Claim) {
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	pvc := &snapshot.Claim{Meta: w.meta("shop", claim), Volume: volume, Phase: corev1.ClaimBound, AccessModes: modes}
	pv := &snapshot.Volume{Meta: w.meta("", volume), Disk: disk, Claim: pvc.Key(), Phase: corev1.VolumeBound, AccessModes: modes, Reclaim: "Delete"}
	w.Put(pvc)
	w.Put(pv)
	return pv, pvc
}

func (w *world) modes(mode corev1.PersistentVolumeAccessMode) { w.volume.AccessModes[0] = mode }

// waiter adds a pod that has waited so many seconds, by default for the claim data.
func (w *world) waiter(name, node string, seconds int, claims ...string) *snapshot.Pod {
	pod := &snapshot.Pod{Meta: w.meta("shop", name), Node: node, Phase: corev1.PodPending, Containers: []snapshot.Container{{Waiting: "ContainerCreating"}}}
	pod.Created = w.ago(seconds)
	if claims == nil {
		claims = []string{"data"}
	}
	for i, claim := range claims {
		pod.Volumes = append(pod.Volumes, snapshot.PodVolume{Name: fmt.Sprint("v", i), Claim: claim})
	}
	w.Put(pod)
	return pod
}

func (w *world) running(name, node string, claims ...string) *snapshot.Pod {
	pod := w.waiter(name, node, 5000, claims...)
	pod.Phase, pod.Ready, pod.Containers = corev1.PodRunning, true, []snapshot.Container{{Running: true}}
	return pod
}

// attaching adds an attachment that the attacher has taken up, with an error unless it is "".
func (w *world) attaching(node, failure string) *snapshot.Attachment {
	va := &snapshot.Attachment{Meta: w.meta("", w.volume.Disk.AttachmentName(node)), Driver: w.volume.Disk.Driver, Node: node, Volume: w.volume.Name, NodeID: "i-" + node}
	va.Created, va.Finalizers = w.ago(5000), []string{"external-attacher/x"}
	if failure != "" {
		va.AttachError = &snapshot.DriverError{At: w.At, Message: failure}
	}
	w.Put(va)
	return va
}

func (w *world) attached(node string) *snapshot.Attachment {
	va, n := w.attaching(node, ""), w.Nodes.Named(node)
	va.Attached = true
	n.Attached, n.InUse = append(n.Attached, w.volume.Disk.UniqueName()), append(n.InUse, w.volume.Disk.UniqueName())
	return va
}

func (w *world) event(pod *snapshot.Pod, seconds int, reason, message string) {
	w.Put(&snapshot.Event{
		Meta: w.meta("shop", fmt.Sprint("e", w.Events.Len())), AboutKind: "Pod", About: pod.Key(),
		Warning: strings.HasPrefix(reason, "Failed"), Reason: reason, Message: message, Last: w.ago(seconds),
	})
}

// mountFails makes a pod on node b fail to mount, with the errors in that order.
func (w *world) mountFails(failures ...string) *snapshot.Pod {
	pod := w.waiter("new", "b", 300)
	w.attached("b")
	for i, failure := range failures {
		w.event(pod, 100-i, "FailedMount", `MountVolume.MountDevice failed for volume "pv" : `+failure)
	}
	return pod
}

func (w *world) attachFails(failure string) *snapshot.Attachment {
	w.waiter("new", "b", 300)
	return w.attaching("b", failure)
}

// rollout makes the pods two generations of the workload web.
func (w *world) rollout(kind string, pods ...*snapshot.Pod) *snapshot.Workload {
	for i, pod := range pods {
		set := &snapshot.Workload{Meta: w.meta("shop", fmt.Sprint("web-", i)), Kind: "ReplicaSet"}
		set.Owners = []snapshot.Owner{{Kind: kind, Name: "web", Controller: true}}
		pod.Owners = []snapshot.Owner{{Kind: "ReplicaSet", Name: set.Name, Controller: true}}
		w.Put(set)
	}
	deployment := &snapshot.Workload{Meta: w.meta("shop", "web"), Kind: "Deployment", Replicas: 1}
	if kind == "Deployment" {
		w.Put(deployment)
	}
	return deployment
}

func (w *world) power(node string, power snapshot.Power) {
	w.Machines["i-"+node] = snapshot.MachineFact{Answer: snapshot.Answer{Provider: "aws", Asked: w.At}, Power: power}
}

func (w *world) placed(state snapshot.HoldState, machines ...string) {
	fact := snapshot.DiskFact{Answer: snapshot.Answer{Provider: "aws", Asked: w.At}, Cutoff: snapshot.HypervisorDetach}
	for _, machine := range machines {
		fact.Holders = append(fact.Holders, snapshot.Holder{Machine: machine, State: state})
	}
	w.Disks[w.volume.Disk.Key()] = fact
}

// scenario's want reads "cause confidence outlook @holderNode", or "" for no finding.
type scenario struct {
	name, driver, want string
	stage              func(*world)
	// says, if set, must be in the summary or the remedy.
	says string
}

func brief(findings []api.Finding) string {
	var parts []string
	for _, f := range findings {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s %s %s @%s", f.Cause, f.Confidence, f.Outlook, f.HolderNode), " @"))
	}
	return strings.Join(parts, "; ")
}

func check(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			if s.driver == "" {
				s.driver = ebs
			}
			w := newWorld(s.driver)
			s.stage(w)
			findings := diagnose.Run(w.Snapshot, snapshot.Scope{}).Findings
			if got := brief(findings); got != s.want {
				t.Fatalf("got %q, want %q\n%+v", got, s.want, findings)
			}
			for _, f := range findings {
				checkComplete(t, w.Snapshot, f)
				if words := fmt.Sprint(f.Summary, f.Remedy); !strings.Contains(words, s.says) {
					t.Errorf("%q is not in %s", s.says, words)
				}
			}
		})
	}
}
