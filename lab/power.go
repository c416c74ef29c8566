package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PowerOn boots the machine with a new boot ID, unless it is on. It returns
// once the kubelet has been started; see [Node.WaitReady].
func (n *Node) PowerOn(ctx context.Context) error {
	if n.On() {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.deleted {
		return fmt.Errorf("machine %s has been deleted", n.Spec.Name)
	}
	if n.On() {
		return nil
	}
	n.cluster.booting.RLock()
	defer n.cluster.booting.RUnlock()
	b, err := n.newBoot(ctx)
	if err != nil {
		return fmt.Errorf("booting %s: %w", n.Spec.Name, err)
	}
	n.boot.Store(b)
	if err := n.notify(Booting); err != nil {
		return fmt.Errorf("booting %s: %w", n.Spec.Name, err)
	}
	return n.startKubelet(b)
}

// PowerOff cuts the power, unless it is off. No process gets a warning, and no
// peer sees a connection close.
func (n *Node) PowerOff() error {
	if !n.On() {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.powerOff()
}

func (n *Node) powerOff() error {
	b := n.boot.Load()
	if b == nil {
		return nil
	}
	// Stopping the processes first means that none of them sees the cable go.
	err := errors.Join(b.box.Pause(), n.cluster.box.Script(reroute+`; ip link delete "$3"`, n.IP, "lab", b.cable))
	b.cancel()
	b.box.Close()
	n.boot.Store(nil)
	return errors.Join(err, n.notify(PoweredOff))
}

// Reboot is a power cut and a boot.
func (n *Node) Reboot(ctx context.Context) error {
	if err := n.PowerOff(); err != nil {
		return err
	}
	return n.PowerOn(ctx)
}

// Delete destroys the machine and its disk. Its Node object stays.
func (n *Node) Delete() error {
	c := n.cluster
	if !slices.Contains(c.Nodes(), n) {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.deleted {
		return nil
	}
	n.deleted = true
	err := n.powerOff()
	c.mu.Lock()
	c.nodes = slices.DeleteFunc(c.nodes, func(other *Node) bool { return other == n })
	c.mu.Unlock()
	// Removing the folder also drops the copies of this mount that other nodes inherited.
	return errors.Join(err, c.box.Script(`umount --lazy "$1"; rmdir "$1"`, n.disk()), n.notify(Deleted))
}

// Replace deletes the machine and its Node object, as a cloud would, and boots
// a new machine from spec under the old name. To keep the Node object, call
// Delete and [Cluster.AddNodes] instead.
func (n *Node) Replace(ctx context.Context, spec NodeSpec) (*Node, error) {
	if err := n.Delete(); err != nil {
		return nil, err
	}
	spec.Name = n.Spec.Name
	if err := n.cluster.Client.CoreV1().Nodes().Delete(ctx, spec.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	nodes, err := n.cluster.AddNodes(ctx, spec)
	if err != nil {
		return nil, err
	}
	return nodes[0], nil
}

// whileOn runs one event on a machine that has power.
func (n *Node) whileOn(event func(*boot) error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	b := n.boot.Load()
	if b == nil {
		return fmt.Errorf("%s: %w", n.Spec.Name, ErrOff)
	}
	return event(b)
}
