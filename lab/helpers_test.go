//go:build lab

package lab_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/lab"
)

const (
	patience = 2 * time.Minute
	// leasePeriod is long enough to hold a renewal, were the kubelet able to send one.
	leasePeriod = 12 * time.Second
)

// subject is a node with one pod, which appends to a file on the host five times a second.
type subject struct {
	*lab.Node
	c     *lab.Cluster
	ticks string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSubject(t *testing.T, c *lab.Cluster, spec lab.NodeSpec) subject {
	t.Helper()
	nodes, err := c.AddNodes(t.Context(), spec)
	must(t, err)
	s := subject{Node: nodes[0], c: c, ticks: filepath.Join(c.Dir, spec.Name+".ticks")}
	_, err = c.Client.CoreV1().Pods("default").Create(t.Context(), tickingPod(spec.Name, s.ticks), metav1.CreateOptions{})
	must(t, err)
	s.ticking(t)
	return s
}

func tickingPod(node, file string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: node},
		Spec: corev1.PodSpec{
			NodeName: node, HostNetwork: true,
			Containers: []corev1.Container{{
				Name: "tick", Image: lab.Busybox,
				Command:      []string{"sh", "-c", "echo started; trap 'exit 1' TERM; while echo >>/ticks; do sleep 0.2; done"},
				VolumeMounts: []corev1.VolumeMount{{Name: "ticks", MountPath: "/ticks"}},
			}},
			Volumes: []corev1.Volume{{Name: "ticks", VolumeSource: corev1.VolumeSource{
				HostPath: &corev1.HostPathVolumeSource{Path: file, Type: new(corev1.HostPathFileOrCreate)},
			}}},
		},
	}
}

func (s subject) count() int64 {
	info, err := os.Stat(s.ticks)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (s subject) ticking(t *testing.T) {
	t.Helper()
	before := s.count()
	lab.Eventually(t, patience, func(context.Context) error {
		if s.count() <= before {
			return errors.New("the pod is not writing")
		}
		return nil
	})
}

func (s subject) renewed(t *testing.T) time.Time {
	t.Helper()
	var at time.Time
	lab.Eventually(t, patience, func(ctx context.Context) error {
		lease, err := s.c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, s.Spec.Name, metav1.GetOptions{})
		if err == nil {
			at = lease.Spec.RenewTime.Time
		}
		return err
	})
	return at
}

// silent checks that the node sends no renewal for a lease period, and that its pod does or does not write.
func (s subject) silent(t *testing.T, writes bool) {
	t.Helper()
	since, before := time.Now(), s.count()
	time.Sleep(leasePeriod)
	if at := s.renewed(t); at.After(since) {
		t.Errorf("the lease was renewed %s after the event", at.Sub(since))
	}
	if wrote := s.count() - before; (wrote > 0) != writes {
		t.Errorf("the pod wrote %d times, want writing to be %t", wrote, writes)
	}
}

func (s subject) alive(t *testing.T) {
	t.Helper()
	since := time.Now()
	lab.Eventually(t, patience, func(context.Context) error {
		if at := s.renewed(t); !at.After(since) {
			return fmt.Errorf("the lease was last renewed at %s", at)
		}
		return nil
	})
	s.ticking(t)
}

func (s subject) object(t *testing.T) *corev1.Node {
	t.Helper()
	node, err := s.c.Client.CoreV1().Nodes().Get(t.Context(), s.Spec.Name, metav1.GetOptions{})
	must(t, err)
	return node
}

// podBecomes waits until a JSONPath of the subject's pod has a value.
func (s subject) podBecomes(t *testing.T, path, value string) {
	t.Helper()
	_, err := s.c.Kubectl(t.Context(), "wait", "pod/"+s.Spec.Name, "--for=jsonpath={"+path+"}="+value, "--timeout="+patience.String())
	must(t, err)
}
