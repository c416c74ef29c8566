package driver

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"unmoor.io/unmoor/lab/cloud"
)

// PacketDevices is the platform of Packet's servers.
func PacketDevices() Platform {
	return Platform{
		Name:       "packet",
		Region:     "ewr1",
		Zones:      []string{"ewr1"},
		MachineID:  func(name string, serial int) string { return uuid(seed(name, serial)) },
		ProviderID: func(m cloud.Machine) string { return "packet://" + m.ID },
	}
}

// Packet is the driver of Packet's iSCSI storage. Like the real one it breaks
// the CSI specification: neither its attach nor its detach is idempotent.
func Packet() Identity {
	return Identity{
		Name:        "csi.packet.net",
		Kind:        cloud.ISCSI,
		Platform:    PacketDevices(),
		Timeout:     defaultTimeout,
		Handle:      plainHandle,
		NodeID:      machineID,
		newDiskID:   uuid,
		diskID:      plainDiskID,
		device:      deviceByID,
		attachError: packetAttachError,
		detachError: packetDetachError,
	}
}

const packetStorage = "https://api.packet.net/storage/"

func packetAttachError(f failure) error {
	reply := httpError(f.err)
	switch {
	case isGone(f.err):
		return status.Errorf(codes.NotFound, "node or volume not found attempting to attach %s to %s", f.disk.ID, f.machine.ID)
	case errors.Is(f.err, cloud.ErrInUse):
		return status.Errorf(codes.FailedPrecondition, "Attached to wrong device: %s", f.holder.ID)
	case errors.Is(f.err, cloud.ErrAlreadyAttached):
		reply = "422 Instance is already attached to this volume"
	}
	return status.Errorf(codes.Unknown, "error attempting to attach %s to %s, POST %s%[1]s/attachments: %[4]s", f.disk.ID, f.machine.ID, packetStorage, reply)
}

func packetDetachError(f failure) error {
	reply := httpError(f.err)
	switch {
	case isDetached(f.err) && len(f.disk.Attachments) > 0:
		return status.Errorf(codes.Unknown, "no attachment ID found for volume %s", f.disk.ID)
	case isDetached(f.err):
		return status.Errorf(codes.Unknown, "cannot detach unattached volume %s", f.disk.ID)
	case errors.Is(f.err, cloud.ErrSessionOpen):
		reply = "422 Cannot detach since volume is actively being used on your server"
	}
	attachment, _ := f.disk.AttachmentTo(f.machine.ID)
	return status.Errorf(codes.Unknown, "DELETE %sattachments/%s: %s", packetStorage, attachment.ID, reply)
}
