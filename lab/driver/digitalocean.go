package driver

import (
	"errors"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"unmoor.io/unmoor/lab/cloud"
)

// Droplets is the platform of DigitalOcean, whose regions serve as zones.
func Droplets() Platform {
	return Platform{
		Name:       "digitalocean",
		Region:     "nyc1",
		Zones:      []string{"nyc1", "sfo3"},
		MachineID:  func(name string, serial int) string { return decimalID(seed(name, serial)) },
		ProviderID: func(m cloud.Machine) string { return "digitalocean://" + m.ID },
	}
}

// DigitalOcean is the driver of DigitalOcean's block storage.
func DigitalOcean() Identity {
	return Identity{
		Name:        "dobs.csi.digitalocean.com",
		Kind:        cloud.Hypervisor,
		Platform:    Droplets(),
		TopologyKey: "region",
		MaxVolumes:  7,
		Timeout:     defaultTimeout,
		Sweep:       30 * time.Minute,
		Handle:      plainHandle,
		NodeID:      machineID,
		newDiskID:   uuid,
		diskID:      plainDiskID,
		device:      deviceByID,
		attachError: dropletAttachError,
		detachError: dropletDetachError,
	}
}

func dropletAttachError(f failure) error {
	switch {
	case errors.Is(f.err, cloud.ErrAlreadyAttached):
		return nil
	case errors.Is(f.err, cloud.ErrMachineNotFound):
		return status.Errorf(codes.NotFound, "droplet %s does not exist", f.machine.ID)
	case isGone(f.err):
		return status.Errorf(codes.NotFound, "volume %q does not exist", f.disk.ID)
	case errors.Is(f.err, cloud.ErrInUse):
		return status.Errorf(codes.FailedPrecondition, "volume %q is attached to the wrong droplet (%s), detach the volume to fix it", f.disk.ID, f.holder.ID)
	case errors.Is(f.err, cloud.ErrAttachLimit):
		return status.Error(codes.ResourceExhausted, "cannot attach more volumes to the Droplet")
	}
	return dropletAPIError(f)
}

func dropletDetachError(f failure) error {
	if isDetached(f.err) {
		return nil
	}
	return dropletAPIError(f)
}

func dropletAPIError(f failure) error {
	return status.Errorf(codes.Unknown, "POST https://api.digitalocean.com/v2/volumes/%s/actions: %s", f.disk.ID, httpError(f.err))
}

// httpError words a failure as DigitalOcean's and Packet's clients do.
func httpError(err error) string {
	switch {
	case errors.Is(err, cloud.ErrThrottled):
		return "429 API rate limit exceeded."
	case errors.Is(err, cloud.ErrDenied):
		return "401 Unable to authenticate you."
	case errors.Is(err, cloud.ErrDown):
		return "503 Service Unavailable"
	}
	return "422 " + err.Error()
}
