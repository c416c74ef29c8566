package plan

import (
	"fmt"
	"strings"

	"unmoor.io/unmoor/internal/snapshot"
)

// Action is a kind of change. None deletes a claim, a volume, a disk, a Node or a machine.
type Action string

// The actions on the cluster.
const (
	HoldNode         Action = "hold-node"
	LiftHold         Action = "lift-hold"
	MarkPods         Action = "mark-pods"
	RemovePods       Action = "remove-pods"
	RestartPods      Action = "restart-pods"
	DropInUse        Action = "drop-in-use"
	CreateAttachment Action = "create-attachment"
	DeleteAttachment Action = "delete-attachment"
	RetryAttachment  Action = "retry-attachment"
	RemoveFinalizer  Action = "remove-finalizer"
	ClearRecord      Action = "clear-record"
	PatchStrategy    Action = "patch-strategy"
)

// The actions at a provider.
const (
	Detach      Action = "detach"
	ForceDetach Action = "force-detach"
	Fence       Action = "fence"
	Unfence     Action = "unfence"
	PowerOff    Action = "power-off"
)

// AtProvider reports whether a provider carries the action out.
func (a Action) AtProvider() bool {
	return a == Detach || a == ForceDetach || a == Fence || a == Unfence || a == PowerOff
}

// Step is one idempotent change.
type Step struct {
	Action Action `json:"action"`
	// Node is the node that the step concerns.
	Node string `json:"node,omitempty"`
	// Objects are what it changes, as they were read: their UID and
	// resourceVersion are its preconditions.
	Objects []Object `json:"objects,omitempty"`
	// Names holds the taint's key, the volumesInUse entries, the finalizer, the
	// volume of a new attachment, a record's resource, or the addresses of a fence.
	Names   []string         `json:"names,omitempty"`
	Disk    snapshot.Disk    `json:"disk,omitzero"`
	Machine snapshot.Machine `json:"machine,omitzero"`
	// Proof is what permits the step, if it needs one.
	Proof *Proof `json:"proof,omitempty"`
}

// Object is a Kubernetes object that a step changes.
type Object struct {
	snapshot.Key
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// GraceSeconds and Finalizers are set for a pod.
	GraceSeconds int64 `json:"graceSeconds,omitempty"`
	Finalizers   bool  `json:"finalizers,omitempty"`
}

func objectOf(m *snapshot.Meta) []Object {
	return []Object{{Key: m.Key(), UID: m.UID, ResourceVersion: m.ResourceVersion}}
}

func podObjects(pods []*snapshot.Pod) []Object {
	objects := make([]Object, len(pods))
	for i, pod := range pods {
		objects[i] = objectOf(&pod.Meta)[0]
		// A grace period of zero would remove the pod, not mark it.
		objects[i].GraceSeconds = max(1, pod.GraceSeconds)
		objects[i].Finalizers = len(pod.Finalizers) > 0
	}
	return objects
}

// String says what the step does, as an imperative.
func (s Step) String() string {
	names := make([]string, len(s.Objects))
	for i, object := range s.Objects {
		names[i] = object.String()
	}
	if s.Action.AtProvider() {
		return s.atProvider()
	}
	objects := list(names)
	switch s.Action {
	case HoldNode:
		return fmt.Sprintf("keep new pods off %s with a NoSchedule taint", s.Node)
	case LiftHold:
		return "take unmoor's taint off " + s.Node
	case MarkPods:
		return fmt.Sprintf("mark %s as deleted, so that %s cannot start it again", objects, s.Node)
	case RemovePods:
		return "force-delete " + objects
	case RestartPods:
		if s.Proof != nil {
			return fmt.Sprintf("delete %s, which runs without its disk, so that its replacement starts on another node", objects)
		}
		return fmt.Sprintf("delete %s, which is not running, so that its replacement tries afresh", objects)
	case DropInUse:
		return fmt.Sprintf("drop %s from the volumes that %s lists as in use", count(len(s.Names), "entry", "entries"), s.Node)
	case CreateAttachment:
		return fmt.Sprintf("create the missing VolumeAttachment of %s on %s", s.Disk.Handle, s.Node)
	case DeleteAttachment:
		return fmt.Sprintf("delete the VolumeAttachment of %s on %s, so that the driver detaches it", s.Disk.Handle, s.Node)
	case RetryAttachment:
		return fmt.Sprintf("make the attacher retry %s on %s now", s.Disk.Handle, s.Node)
	case RemoveFinalizer:
		return fmt.Sprintf("remove the attacher's finalizer from the VolumeAttachment of %s on %s", s.Disk.Handle, s.Node)
	case ClearRecord:
		return fmt.Sprintf("remove %s from Rook's record %s", s.Node, objects)
	default:
		return fmt.Sprintf("set maxSurge 0 and maxUnavailable 1 on deployment %s", objects)
	}
}

func (s Step) atProvider() string {
	switch s.Action {
	case Detach:
		return fmt.Sprintf("detach %s from the machine of %s at the provider", s.Disk.Handle, s.Node)
	case ForceDetach:
		return fmt.Sprintf("force the detach of %s from the machine of %s", s.Disk.Handle, s.Node)
	case Fence:
		return fmt.Sprintf("fence %s: make the storage refuse %s", s.Node, strings.Join(s.Names, ", "))
	case Unfence:
		return fmt.Sprintf("lift the fence on %s (%s)", s.Node, strings.Join(s.Names, ", "))
	default:
		return "power off the machine of " + s.Node
	}
}

// list names a few things, and counts the rest.
func list(names []string) string {
	const shown = 5
	if len(names) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
