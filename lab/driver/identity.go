// Package driver is the lab's CSI driver: one controller and node plugin that
// front the cloud model, under the name, id formats and error texts of a real
// driver. It needs no cluster.
package driver

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"unmoor.io/unmoor/lab/cloud"
)

// Identity is the real driver that the lab's driver poses as.
type Identity struct {
	Name string
	Kind cloud.Kind
	// Platform is where this driver's nodes usually run.
	Platform Platform
	// TopologyKey is empty where disks have no zone.
	TopologyKey string
	MaxVolumes  int64
	// Timeout is the attacher's limit on one call.
	Timeout time.Duration
	// Sweep is how often the attacher re-attaches disks that were detached
	// behind its back; zero means never.
	Sweep time.Duration

	// Handle and NodeID spell a disk and a machine as this driver does.
	Handle func(cloud.Disk) string
	NodeID func(cloud.Machine) string

	newDiskID func(name string) string
	diskID    func(handle string) string
	// device names an attachment; slot is a number that no other disk has.
	device     func(d cloud.Disk, slot int) string
	attributes func(cloud.Disk) map[string]string
	// attachError and detachError word a failure; nil makes it a success.
	attachError, detachError func(failure) error
	// patience is how long the driver waits before it cancels its own attach.
	patience time.Duration
	// exclusive makes the node plugin refuse a disk that another client has open.
	exclusive bool
}

// Attributes returns the volume attributes of a disk's PersistentVolume.
func (id Identity) Attributes(d cloud.Disk) map[string]string {
	if id.attributes == nil {
		return nil
	}
	return id.attributes(d)
}

// DiskID returns the model's id for a volume handle.
func (id Identity) DiskID(handle string) string { return id.diskID(handle) }

// Platform is the provider of machines, which need not be that of their disks.
type Platform struct {
	Name, Region string
	// Zones has the default first.
	Zones []string
	// MachineID returns the id of the serial-th machine to be given this name.
	MachineID  func(name string, serial int) string
	ProviderID func(cloud.Machine) string
	// ListsTerminated says that a deleted machine stays visible in the API.
	ListsTerminated bool
}

// failure is a refused or unfinished attach or detach.
type failure struct {
	err     error
	disk    cloud.Disk
	machine cloud.Machine
	// holder is a machine that has the disk.
	holder cloud.Machine
}

const defaultTimeout = 15 * time.Second

func plainDiskID(handle string) string      { return handle }
func plainHandle(d cloud.Disk) string       { return d.ID }
func machineID(m cloud.Machine) string      { return m.ID }
func machineName(m cloud.Machine) string    { return m.Name }
func deviceByID(d cloud.Disk, _ int) string { return d.ID }

func seed(name string, serial int) string { return fmt.Sprintf("%s/%d", name, serial) }

func hexID(prefix, seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return fmt.Sprintf("%s0%x", prefix, sum[:8])
}

func uuid(seed string) string {
	s := sha256.Sum256([]byte(seed))
	s[6], s[8] = s[6]&0x0f|0x40, s[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", s[:4], s[4:6], s[6:8], s[8:10], s[10:16])
}

func decimalID(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return fmt.Sprint(100_000_000 + binary.BigEndian.Uint32(sum[:])%900_000_000)
}
