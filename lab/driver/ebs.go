package driver

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"unmoor.io/unmoor/lab/cloud"
)

const ebsPatience = 90 * time.Second

// AWS is the platform of EC2 instances.
func AWS() Platform {
	return Platform{
		Name:            "aws",
		Region:          "us-east-1",
		Zones:           []string{"us-east-1a", "us-east-1b"},
		MachineID:       func(name string, serial int) string { return hexID("i-", seed(name, serial)) },
		ProviderID:      func(m cloud.Machine) string { return "aws:///" + m.Zone + "/" + m.ID },
		ListsTerminated: true,
	}
}

// EBS is the driver of Amazon's Elastic Block Store.
func EBS() Identity {
	return Identity{
		Name:        "ebs.csi.aws.com",
		Kind:        cloud.Hypervisor,
		Platform:    AWS(),
		TopologyKey: "topology.ebs.csi.aws.com/zone",
		MaxVolumes:  25,
		Timeout:     6 * time.Minute,
		Handle:      plainHandle,
		NodeID:      machineID,
		newDiskID:   func(name string) string { return hexID("vol-", name) },
		diskID:      plainDiskID,
		device: func(_ cloud.Disk, slot int) string {
			return fmt.Sprintf("/dev/xvd%c%c", 'a'+slot/26, 'a'+slot%26)
		},
		attachError: ebsAttachError,
		detachError: ebsDetachError,
		patience:    ebsPatience,
	}
}

func ebsAttachError(f failure) error {
	switch {
	case errors.Is(f.err, cloud.ErrAlreadyAttached):
		return nil
	case isGone(f.err):
		return status.Errorf(codes.NotFound, "Volume %q not found", f.disk.ID)
	case errors.Is(f.err, cloud.ErrAttachLimit):
		return status.Errorf(codes.ResourceExhausted, "Attachment limit exceeded for volume %q on node %q", f.disk.ID, f.machine.ID)
	}
	return status.Errorf(codes.Internal, "Could not attach volume %q to node %q: %s", f.disk.ID, f.machine.ID, ec2Error("AttachVolume", f))
}

func ebsDetachError(f failure) error {
	if isDetached(f.err) {
		return nil
	}
	return status.Errorf(codes.Internal, "Could not detach volume %q from node %q: %s", f.disk.ID, f.machine.ID, ec2Error("DetachVolume", f))
}

func ec2Error(call string, f failure) string {
	httpStatus, text := 500, "InternalError: "+f.err.Error()
	switch {
	case errors.Is(f.err, errOutOfPatience):
		return fmt.Sprintf("%q stuck in attaching state for longer than %s", f.disk.ID, ebsPatience)
	case errors.Is(f.err, cloud.ErrSuperseded):
		return fmt.Sprintf("attachment of disk %q failed, expected device to be attached but was detached", f.disk.ID)
	case errors.Is(f.err, cloud.ErrInUse):
		httpStatus, text = 400, "VolumeInUse: "+f.disk.ID+" is already attached to an instance"
	case errors.Is(f.err, cloud.ErrWrongZone):
		httpStatus, text = 400, fmt.Sprintf("InvalidVolume.ZoneMismatch: The volume '%s' is not in the same availability zone as instance '%s'", f.disk.ID, f.machine.ID)
	case errors.Is(f.err, cloud.ErrMachineState):
		httpStatus, text = 400, fmt.Sprintf("IncorrectInstanceState: Instance '%s' is not 'running'.", f.machine.ID)
	case errors.Is(f.err, cloud.ErrThrottled):
		httpStatus, text = 503, "RequestLimitExceeded: Request limit exceeded."
	case errors.Is(f.err, cloud.ErrDenied):
		httpStatus, text = 403, "UnauthorizedOperation: You are not authorized to perform this operation."
	}
	return fmt.Sprintf("operation error EC2: %s, https response error StatusCode: %d, RequestID: %s, api error %s", call, httpStatus, uuid(text), text)
}
