package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/storage"
	"unmoor.io/unmoor/lab/witness"
)

// WaitForWrite returns the first write that matches q, past or future, within Patience.
func (s *Scenario) WaitForWrite(ctx context.Context, q witness.Query) (witness.Write, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return s.Witness.Wait(ctx, q)
}

// WaitRunning waits until a workload has a ready pod on a node, or on any if
// that is nil, and then for a new write from there to each of its volumes.
func (s *Scenario) WaitRunning(ctx context.Context, w Workload, on *storage.Machine) error {
	q := witness.Query{}
	if on != nil {
		q.Node = on.Name
	}
	err := lab.Wait(ctx, Patience, func(ctx context.Context) error {
		pods, err := s.Pods(ctx, w)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return IsReady(pod) && (on == nil || pod.Spec.NodeName == on.Name) }) {
			return fmt.Errorf("none of the %d pods of %s/%s is ready on node %q", len(pods), s.Namespace, w.Name, q.Node)
		}
		return nil
	})
	if err != nil {
		return err
	}
	q.After = time.Now()
	for _, v := range w.Volumes {
		q.Disk = v.Disk
		if _, err := s.WaitForWrite(ctx, q); err != nil {
			return err
		}
	}
	return nil
}

// IsReady reports whether a pod is ready and is not being deleted.
func IsReady(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// WaitForAttachment waits until one of a volume's VolumeAttachments is as wanted, and returns it.
func (s *Scenario) WaitForAttachment(ctx context.Context, v Volume, wanted func(storagev1.VolumeAttachment) bool) (found storagev1.VolumeAttachment, err error) {
	err = lab.Wait(ctx, Patience, func(ctx context.Context) error {
		attachments, err := s.Attachments(ctx, v)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(attachments, wanted)
		if i < 0 {
			return fmt.Errorf("none of the %d attachments of %s is as wanted", len(attachments), v.PV)
		}
		found = attachments[i]
		return nil
	})
	return found, err
}

// WaitDetached waits until a volume has no VolumeAttachment.
func (s *Scenario) WaitDetached(ctx context.Context, v Volume) error {
	return lab.Wait(ctx, Patience, func(ctx context.Context) error {
		attachments, err := s.Attachments(ctx, v)
		if len(attachments) > 0 {
			return fmt.Errorf("%s is still attached to %s", v.PV, attachments[0].Spec.NodeName)
		}
		return err
	})
}

// WaitForEvent waits for a warning in the namespace whose message contains text.
func (s *Scenario) WaitForEvent(ctx context.Context, text string) error {
	return lab.Wait(ctx, Patience, func(ctx context.Context) error {
		events, err := s.Client.CoreV1().Events(s.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) }) {
			return fmt.Errorf("no warning says %q", text)
		}
		return nil
	})
}
