package lab

import (
	"errors"
	"slices"
)

// Event is a change in whether a machine runs.
type Event string

// The events that an Observer hears of.
const (
	// Booting comes when the node's namespaces are up, before its kubelet starts.
	Booting Event = "booting"
	// PoweredOff comes when every process of the node is dead.
	PoweredOff Event = "powered-off"
	Frozen     Event = "frozen"
	Resumed    Event = "resumed"
	// Deleted comes after PoweredOff.
	Deleted Event = "deleted"
)

// Observer hears of an event before the method that caused it returns. It may
// use the node's Do, Start, Run and Path, and may repeat the event, which does
// nothing. It must not cause another event on that node, or add an image.
type Observer func(*Node, Event) error

// Observe adds an observer, and tells it Booting for each machine that is already on.
func (c *Cluster) Observe(observer Observer) error {
	c.booting.Lock()
	defer c.booting.Unlock()
	c.mu.Lock()
	c.observers = append(c.observers, observer)
	c.mu.Unlock()
	var errs []error
	for _, n := range c.Nodes() {
		if n.On() {
			errs = append(errs, observer(n, Booting))
		}
	}
	return errors.Join(errs...)
}

func (n *Node) notify(event Event) error {
	n.cluster.mu.Lock()
	observers := slices.Clone(n.cluster.observers)
	n.cluster.mu.Unlock()
	var errs []error
	for _, observer := range observers {
		errs = append(errs, observer(n, event))
	}
	return errors.Join(errs...)
}
