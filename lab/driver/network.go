package driver

import (
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"unmoor.io/unmoor/lab/cloud"
)

// Where the lab's RBD images are, as their PersistentVolumes say.
const (
	CephClusterID = "rook-ceph"
	CephPool      = "rbd"
	cephPoolID    = 1
)

// BareMetal is the platform of machines that have no providerID.
func BareMetal() Platform {
	return Platform{
		Name:       "bare-metal",
		Region:     "site",
		Zones:      []string{"rack-1", "rack-2"},
		MachineID:  seed,
		ProviderID: func(cloud.Machine) string { return "" },
	}
}

// Unguarded is a driver of network disks that does nothing to keep a second
// machine off them. It stands for no real driver in particular.
func Unguarded() Identity {
	return Identity{
		Name:        "network.lab.unmoor.io",
		Kind:        cloud.Network,
		Platform:    BareMetal(),
		Timeout:     defaultTimeout,
		Handle:      plainHandle,
		NodeID:      machineName,
		newDiskID:   func(name string) string { return name },
		diskID:      plainDiskID,
		attachError: networkAttachError,
		detachError: networkDetachError,
	}
}

// RBD is ceph-csi as Rook installs it. Its attach and detach do nothing, and its
// node plugin refuses an image that has a watcher.
func RBD() Identity {
	const imagePrefix = "csi-vol-"
	handlePrefix := fmt.Sprintf("0001-%04x-%s-%016x-", len(CephClusterID), CephClusterID, cephPoolID)
	id := Unguarded()
	id.Name = CephClusterID + ".rbd.csi.ceph.com"
	id.Handle = func(d cloud.Disk) string { return handlePrefix + strings.TrimPrefix(d.ID, imagePrefix) }
	id.newDiskID = func(name string) string { return imagePrefix + uuid(name) }
	id.diskID = func(handle string) string { return imagePrefix + strings.TrimPrefix(handle, handlePrefix) }
	id.attributes = func(d cloud.Disk) map[string]string {
		return map[string]string{"clusterID": CephClusterID, "pool": CephPool, "imageName": d.ID, "imageFeatures": "layering"}
	}
	id.exclusive = true
	return id
}

// RookFlex is Rook's legacy flex driver. It is no CSI driver, but its agent maps
// images with this package's node plugin. Only its record guards an image.
func RookFlex() Identity {
	id := Unguarded()
	id.Name = "ceph.rook.io/" + CephClusterID
	id.attributes = func(d cloud.Disk) map[string]string {
		return map[string]string{"clusterNamespace": CephClusterID, "pool": CephPool, "image": d.ID}
	}
	return id
}

// IsFlex tells a flex driver from a CSI driver.
func (id Identity) IsFlex() bool { return strings.Contains(id.Name, "/") }

func networkAttachError(f failure) error {
	if isGone(f.err) {
		return status.Error(codes.NotFound, f.err.Error())
	}
	return status.Error(codes.Internal, f.err.Error())
}

func networkDetachError(f failure) error {
	if isDetached(f.err) {
		return nil
	}
	return status.Error(codes.Internal, f.err.Error())
}

// ImageName returns the name that Rook's provisioner might have given a volume and its image.
func ImageName(seed string) string { return "pvc-" + uuid(seed) }
