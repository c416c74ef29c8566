package lab

import (
	"context"
	"errors"
)

// Frozen reports whether the machine is between Freeze and Resume.
func (n *Node) Frozen() bool {
	b := n.boot.Load()
	return b != nil && b.frozen.Load()
}

// Freeze stops every process and silences the network, like a paused or hibernated virtual machine.
func (n *Node) Freeze() error {
	if n.Frozen() {
		return nil
	}
	return n.whileOn(func(b *boot) error {
		if err := errors.Join(b.box.Pause(), n.cluster.box.Script(`ip link set "$1" down`, b.cable)); err != nil {
			return err
		}
		b.frozen.Store(true)
		return n.notify(Frozen)
	})
}

// Resume lets a frozen machine carry on where it was, with the same boot ID.
func (n *Node) Resume() error {
	if n.On() && !n.Frozen() {
		return nil
	}
	return n.whileOn(func(b *boot) error {
		b.frozen.Store(false)
		// Observers go first, so that nothing runs on a machine that they still report as stopped.
		return errors.Join(n.notify(Resumed), n.cluster.box.Script(`ip link set "$1" up`, b.cable),
			b.box.Continue(), n.importAll(b.ctx, b))
	})
}

// KillKubelet kills the kubelet alone. Containers keep running.
func (n *Node) KillKubelet() error {
	return n.whileOn(func(b *boot) error {
		if kubelet := b.kubelet.Swap(nil); kubelet != nil {
			kubelet.Kill()
		}
		return nil
	})
}

// StartKubelet starts the kubelet, unless it is running.
func (n *Node) StartKubelet() error {
	return n.whileOn(func(b *boot) error {
		if kubelet := b.kubelet.Load(); kubelet != nil && kubelet.Err() == nil {
			return nil
		}
		return n.startKubelet(b)
	})
}

// FillDisk leaves less free space than the kubelet's eviction threshold, so
// that it evicts pods, one about every ten seconds. It shrinks the disk rather
// than filling it, since the disk is memory.
func (n *Node) FillDisk() error {
	return n.whileOn(func(b *boot) error {
		return b.box.Script(`used=$(df --output=used -m /var/lib | tail -1)
mount -o "remount,size=$((used + 32))m" /var/lib`)
	})
}

// FreeDisk ends FillDisk, and puts back the images that the kubelet deleted to
// make room. The kubelet keeps its DiskPressure condition for five more minutes.
func (n *Node) FreeDisk(ctx context.Context) error {
	return n.whileOn(func(b *boot) error {
		if err := b.box.Script(`mount -o "remount,size=$1" /var/lib; rm -f "$2"/*`, diskSize, importedDir); err != nil {
			return err
		}
		return n.importAll(ctx, b)
	})
}
