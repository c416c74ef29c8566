package cloud

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Login opens a machine's session with a network or iSCSI disk.
func (c *Cloud) Login(diskID, machineID string) error {
	return c.withDiskAndMachine(diskID, machineID, func(d *disk, m *machine) error {
		if m.fenced {
			return ErrFenced
		}
		d.logins[machineID]++
		if !slices.Contains(d.Sessions, machineID) {
			d.Sessions = append(d.Sessions, machineID)
		}
		return nil
	})
}

// Logout ends a session once the disk's SessionLinger has passed.
func (c *Cloud) Logout(diskID, machineID string) error {
	return c.withDisk(diskID, func(d *disk) error {
		if d.SessionLinger == 0 {
			d.endSession(machineID)
			return nil
		}
		login := d.logins[machineID]
		c.after(d.SessionLinger, func() {
			if d.logins[machineID] == login {
				d.endSession(machineID)
			}
		})
		return nil
	})
}

// EndSession ends a session at once, lingering or not.
func (c *Cloud) EndSession(diskID, machineID string) error {
	return c.withDisk(diskID, func(d *disk) error {
		d.endSession(machineID)
		return nil
	})
}

// SetSessionLinger changes how long a disk's sessions outlive later logouts.
func (c *Cloud) SetSessionLinger(diskID string, linger time.Duration) error {
	return c.withDisk(diskID, func(d *disk) error {
		d.SessionLinger = linger
		return nil
	})
}

func (d *disk) endSession(machineID string) {
	d.Sessions = slices.DeleteFunc(d.Sessions, func(id string) bool { return id == machineID })
}

func (c *Cloud) endSessions(machineID string) {
	for _, d := range c.disks {
		d.endSession(machineID)
	}
}

// Fence ends a machine's sessions with all network disks and refuses new ones.
func (c *Cloud) Fence(machineID string) error {
	return c.withMachine(machineID, func(m *machine) {
		m.fenced = true
		c.endSessions(machineID)
	})
}

// Unfence lets a machine log in again.
func (c *Cloud) Unfence(machineID string) error {
	return c.withMachine(machineID, func(m *machine) { m.fenced = false })
}

// Write stores one block on behalf of a machine, if that machine can reach the disk.
func (c *Cloud) Write(diskID, machineID string, block int, data string) error {
	return c.withDiskAndMachine(diskID, machineID, func(d *disk, m *machine) error {
		if err := d.checkWrite(m); err != nil {
			return err
		}
		d.blocks[block] = data
		return nil
	})
}

func (d *disk) checkWrite(m *machine) error {
	if !m.powered {
		return fmt.Errorf("%w: %s has no power", ErrMachineState, m.ID)
	}
	if d.Kind == Hypervisor {
		if a, ok := d.AttachmentTo(m.ID); !ok || a.State == Attaching || a.ReadOnly {
			return ErrNotAttached
		}
		return nil
	}
	if m.fenced {
		return ErrFenced
	}
	if !slices.Contains(d.Sessions, m.ID) {
		return ErrNotAttached
	}
	return nil
}

// Blocks returns what a disk holds, by block number.
func (c *Cloud) Blocks(diskID string) (map[int]string, error) {
	var blocks map[int]string
	err := c.withDisk(diskID, func(d *disk) error {
		blocks = maps.Clone(d.blocks)
		return nil
	})
	return blocks, err
}
