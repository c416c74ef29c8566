package scenario

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/storage"
)

func (s *Scenario) nodeName(i int) string {
	if i >= 26 {
		return fmt.Sprintf("%s-n%d", s.Name, i)
	}
	return fmt.Sprintf("%s-%c", s.Name, 'a'+i)
}

func (s *Scenario) machineSpec(name, zone string) storage.MachineSpec {
	return storage.MachineSpec{
		Name: name, Zone: zone, Labels: s.NodeSelector(),
		Account: s.Account, Platform: s.Options.Platform, Drivers: s.drivers(), OffDelay: s.Options.OffDelay,
	}
}

// NodeSelector keeps a pod on the scenario's nodes.
func (s *Scenario) NodeSelector() map[string]string { return map[string]string{Label: s.Name} }

// AddNode boots one more node, in the default zone if zone is empty.
func (s *Scenario) AddNode(ctx context.Context, zone string) (*storage.Machine, error) {
	return s.addMachine(ctx, s.machineSpec(s.nodeName(len(s.Nodes)), zone))
}

func (s *Scenario) addMachine(ctx context.Context, spec storage.MachineSpec) (*storage.Machine, error) {
	added, err := s.Storage.AddMachines(ctx, spec)
	if err != nil {
		return nil, err
	}
	s.Nodes = append(s.Nodes, added[0])
	return added[0], nil
}

// RemoveNode destroys a machine and deletes its Node, as a cloud and its controller would.
func (s *Scenario) RemoveNode(ctx context.Context, m *storage.Machine) error {
	if err := m.Delete(); err != nil {
		return err
	}
	return ignoreNotFound(s.Client.CoreV1().Nodes().Delete(ctx, m.Name, metav1.DeleteOptions{}))
}

// ReplaceNode removes a node and boots a different machine under its name.
func (s *Scenario) ReplaceNode(ctx context.Context, m *storage.Machine) (*storage.Machine, error) {
	if err := s.RemoveNode(ctx, m); err != nil {
		return nil, err
	}
	// The new driver cannot register while the old CSINode is there.
	if err := s.Client.StorageV1().CSINodes().Delete(ctx, m.Name, metav1.DeleteOptions{}); ignoreNotFound(err) != nil {
		return nil, err
	}
	// Creation times have whole seconds, and must tell the two machines apart.
	time.Sleep(time.Second)
	return s.addMachine(ctx, s.machineSpec(m.Name, m.Spec.Zone))
}

// EditNode changes a Node, trying again on a conflict.
func (s *Scenario) EditNode(ctx context.Context, m *storage.Machine, edit func(*corev1.Node)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := s.Client.CoreV1().Nodes().Get(ctx, m.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit(node)
		_, err = s.Client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// TaintOutOfService adds the taint with which people tell Kubernetes that a machine is off.
func (s *Scenario) TaintOutOfService(ctx context.Context, m *storage.Machine) error {
	return s.EditNode(ctx, m, func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute})
	})
}

// WaitNotReady waits until Kubernetes has given up on a node and tainted it.
func (s *Scenario) WaitNotReady(ctx context.Context, m *storage.Machine) error {
	return lab.Wait(ctx, Patience, func(ctx context.Context) error {
		node, err := s.Client.CoreV1().Nodes().Get(ctx, m.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, taint := range node.Spec.Taints {
			if taint.Key == corev1.TaintNodeUnreachable || taint.Key == corev1.TaintNodeNotReady {
				return nil
			}
		}
		return fmt.Errorf("%s is still ready", m.Name)
	})
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
