package cloud

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// OperationKind is what an operation does.
type OperationKind string

// The kinds of operation.
const (
	OpAttach      OperationKind = "attach"
	OpDetach      OperationKind = "detach"
	OpForceDetach OperationKind = "force-detach"
	OpPowerOff    OperationKind = "power-off"
	OpPowerOn     OperationKind = "power-on"
)

// Operation is a change that the cloud has accepted and carries out in its own time.
type Operation struct {
	// ID counts from 1.
	ID            int
	Kind          OperationKind
	Disk, Machine string
	Started       time.Time
	Done          bool
	// Err is why a finished operation failed.
	Err error
}

// Rule makes matching operations slow, fail or never finish.
type Rule struct {
	// Kind, Disk and Machine select operations; an empty one matches all.
	Kind          OperationKind
	Disk, Machine string
	// Times is how many operations the rule applies to; zero means all.
	Times int

	Delay time.Duration
	// Fail ends the operation with this error, after Delay, and undoes it.
	Fail error
	// Hang leaves the operation unfinished until another overtakes it.
	Hang bool
}

type operation struct {
	Operation
	rule          Rule
	hook          func() error
	commit, abort func()
	done          chan struct{}
}

// AddRule applies a rule to operations that start from now on, until lift is
// called. Where several match, the newest wins.
func (c *Cloud) AddRule(r Rule) (lift func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rules = append(c.rules, &r)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.dropRule(&r)
	}
}

func (c *Cloud) dropRule(r *Rule) {
	c.rules = slices.DeleteFunc(c.rules, func(other *Rule) bool { return other == r })
}

func (r *Rule) matches(op Operation) bool {
	return (r.Kind == "" || r.Kind == op.Kind) &&
		(r.Disk == "" || r.Disk == op.Disk) &&
		(r.Machine == "" || r.Machine == op.Machine)
}

func (c *Cloud) takeRule(op Operation) Rule {
	for _, r := range slices.Backward(c.rules) {
		if !r.matches(op) {
			continue
		}
		if r.Times == 1 {
			c.dropRule(r)
		} else if r.Times > 1 {
			r.Times--
		}
		return *r
	}
	return Rule{}
}

// Operation returns an operation as it stands now.
func (c *Cloud) Operation(id int) (Operation, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id < 1 || id > len(c.operations) {
		return Operation{}, false
	}
	return c.operations[id-1].Operation, true
}

// Operations returns every operation so far, oldest first.
func (c *Cloud) Operations() []Operation {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := make([]Operation, len(c.operations))
	for i, op := range c.operations {
		all[i] = op.Operation
	}
	return all
}

// Wait blocks until an operation has finished, and returns its error.
func (c *Cloud) Wait(ctx context.Context, id int) error {
	if _, ok := c.Operation(id); !ok {
		return fmt.Errorf("no operation %d", id)
	}
	c.mu.Lock()
	op := c.operations[id-1]
	c.mu.Unlock()
	select {
	case <-op.done:
		return op.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Cloud) newOperation(kind OperationKind, diskID, machineID string) *operation {
	op := &operation{
		Operation: Operation{ID: len(c.operations) + 1, Kind: kind, Disk: diskID, Machine: machineID, Started: time.Now()},
		done:      make(chan struct{}),
	}
	op.rule = c.takeRule(op.Operation)
	c.operations = append(c.operations, op)
	return op
}

// launch is called without the lock, because a hook may call back into the cloud.
func (c *Cloud) launch(op *operation) Operation {
	switch {
	case op.rule.Hang:
	case op.rule.Delay > 0:
		time.AfterFunc(op.rule.Delay, func() { c.finish(op) })
	default:
		c.finish(op)
	}
	now, _ := c.Operation(op.ID)
	return now
}

func (c *Cloud) finish(op *operation) {
	err := op.rule.Fail
	if err == nil && op.hook != nil {
		err = op.hook()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if op.Done {
		return
	}
	if err == nil {
		op.commit()
	} else if op.abort != nil {
		op.abort()
	}
	op.end(err)
}

func (op *operation) end(err error) {
	op.Done, op.Err = true, err
	close(op.done)
}

// pending returns the unfinished operation on an attachment; there is at most one.
func (c *Cloud) pending(diskID, machineID string) *operation {
	for _, op := range slices.Backward(c.operations) {
		if !op.Done && op.Disk == diskID && op.Machine == machineID {
			return op
		}
	}
	return nil
}

func (c *Cloud) supersede(diskID, machineID string) {
	if op := c.pending(diskID, machineID); op != nil {
		op.end(ErrSuperseded)
	}
}
