package cloud

import (
	"fmt"
	"time"
)

// SetState puts a machine in a state at once, and calls no hook. Use it to tell
// the cloud that a machine has booted or hibernated, or to arrange a test.
func (c *Cloud) SetState(id string, state State) error {
	return c.withMachine(id, func(m *machine) { c.setState(m, state) })
}

// PowerLost tells the cloud that a machine has lost power. It stops writing at
// once, and is reported as Stopped after its OffDelay. No hook is called.
func (c *Cloud) PowerLost(id string) error {
	return c.withMachine(id, c.losePower)
}

// PowerOff asks the cloud to stop a machine. It is Stopping, and still writing,
// until the operation ends; then OnPowerOff runs and power is lost.
func (c *Cloud) PowerOff(id string) (Operation, error) {
	var op *operation
	err := c.withMachine(id, func(m *machine) {
		if m.State == Terminated {
			return
		}
		before := m.State
		if before == Running {
			m.State = Stopping
		}
		op = c.newOperation(OpPowerOff, "", id)
		op.hook = m.OnPowerOff
		op.commit = func() { c.losePower(m) }
		op.abort = func() {
			if m.State == Stopping && m.powered {
				m.State = before
			}
		}
	})
	return c.launchPower(op, err)
}

// PowerOn asks the cloud to start a stopped or hibernated machine.
func (c *Cloud) PowerOn(id string) (Operation, error) {
	var op *operation
	err := c.withMachine(id, func(m *machine) {
		if m.State != Stopped && m.State != Hibernated {
			return
		}
		op = c.newOperation(OpPowerOn, "", id)
		op.hook = m.OnPowerOn
		op.commit = func() { c.setState(m, Running) }
	})
	return c.launchPower(op, err)
}

func (c *Cloud) launchPower(op *operation, err error) (Operation, error) {
	if err != nil {
		return Operation{}, err
	}
	if op == nil {
		return Operation{}, ErrMachineState
	}
	return c.launch(op), nil
}

// Terminate ends a machine for good, at once. Its disks are detached, and those
// attached with DeleteOnTermination are deleted.
func (c *Cloud) Terminate(id string) error {
	var hook func() error
	if err := c.withMachine(id, func(m *machine) { hook = m.OnPowerOff }); err != nil {
		return err
	}
	if hook != nil {
		if err := hook(); err != nil {
			return fmt.Errorf("power off %s: %w", id, err)
		}
	}
	return c.withMachine(id, func(m *machine) {
		c.setState(m, Terminated)
		for _, d := range c.disks {
			if a, ok := d.AttachmentTo(id); ok && a.DeleteOnTermination {
				delete(c.disks, d.ID)
			}
			c.supersede(d.ID, id)
			d.dropAttachment(id)
		}
	})
}

func (c *Cloud) setState(m *machine, state State) {
	m.epoch++
	m.State = state
	m.powered = state == Running || state == Stopping
	if state == Stopped || state == Terminated {
		c.endSessions(m.ID)
	}
}

func (c *Cloud) losePower(m *machine) {
	if m.State == Terminated || m.State == Stopped {
		return
	}
	if m.OffDelay == 0 {
		c.setState(m, Stopped)
		return
	}
	m.powered = false
	c.endSessions(m.ID)
	epoch := m.epoch
	c.after(m.OffDelay, func() {
		if m.epoch == epoch {
			c.setState(m, Stopped)
		}
	})
}

// after runs change later, under the lock.
func (c *Cloud) after(delay time.Duration, change func()) {
	time.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		change()
	})
}
