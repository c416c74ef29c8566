package driver

import (
	"errors"
	"fmt"
	"path"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"unmoor.io/unmoor/lab/cloud"
)

// GCEProject is the project of every lab machine and disk on GCE.
const GCEProject = "lab"

const gceRegion = "us-central1"

// GCE is the platform of Compute Engine instances, which are addressed by name.
func GCE() Platform {
	return Platform{
		Name:       "gce",
		Region:     gceRegion,
		Zones:      []string{gceRegion + "-a", gceRegion + "-b"},
		MachineID:  func(name string, _ int) string { return name },
		ProviderID: func(m cloud.Machine) string { return "gce://" + path.Join(GCEProject, m.Zone, m.ID) },
	}
}

// PD is the driver of GCE's Persistent Disk.
func PD() Identity {
	return Identity{
		Name:        "pd.csi.storage.gke.io",
		Kind:        cloud.Hypervisor,
		Platform:    GCE(),
		TopologyKey: "topology.gke.io/zone",
		MaxVolumes:  127,
		Timeout:     250 * time.Second,
		Sweep:       time.Minute,
		Handle:      gceDisk,
		NodeID:      gceInstance,
		newDiskID:   func(name string) string { return name },
		diskID:      path.Base,
		device: func(d cloud.Disk, _ int) string {
			if len(d.Zones) > 1 {
				return d.ID + "_regional"
			}
			return d.ID
		},
		attachError: gceAttachError,
		detachError: gceDetachError,
	}
}

func gceDisk(d cloud.Disk) string {
	if len(d.Zones) == 1 {
		return path.Join("projects", GCEProject, "zones", d.Zones[0], "disks", d.ID)
	}
	return path.Join("projects", GCEProject, "regions", gceRegion, "disks", d.ID)
}

func gceInstance(m cloud.Machine) string {
	return path.Join("projects", GCEProject, "zones", m.Zone, "instances", m.ID)
}

func gceAttachError(f failure) error {
	switch {
	case errors.Is(f.err, cloud.ErrAlreadyAttached):
		return nil
	case errors.Is(f.err, cloud.ErrMachineNotFound):
		return status.Errorf(codes.NotFound, "Could not find instance %s", f.machine.ID)
	case isGone(f.err):
		return status.Errorf(codes.NotFound, "Could not find disk Key{%q}", f.disk.ID)
	}
	code, text := gceError("attachDisk", f)
	return status.Error(code, "Failed to Attach: "+text)
}

func gceDetachError(f failure) error {
	if isDetached(f.err) {
		return nil
	}
	code, text := gceError("detachDisk", f)
	return status.Error(code, "Failed to detach: "+text)
}

func gceError(call string, f failure) (codes.Code, string) {
	const failedOperation = "failed when waiting for zonal op: operation operation-%s failed (%s): %s"
	operation := uuid(f.disk.ID)[:8]
	switch {
	case errors.Is(f.err, cloud.ErrInUse):
		return codes.InvalidArgument, fmt.Sprintf(failedOperation, operation, "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
			fmt.Sprintf("The disk resource '%s' is already being used by '%s'", gceDisk(f.disk), gceInstance(f.holder)))
	case errors.Is(f.err, cloud.ErrAttachLimit):
		return codes.ResourceExhausted, fmt.Sprintf(failedOperation, operation, "LIMIT_EXCEEDED",
			fmt.Sprintf("Exceeded limit 'maximum_persistent_disks' on resource '%s'", f.machine.ID))
	case errors.Is(f.err, cloud.ErrWrongZone):
		return codes.InvalidArgument, "googleapi: Error 400: The disk must be in the same zone as the instance, invalid"
	case errors.Is(f.err, cloud.ErrThrottled):
		return codes.ResourceExhausted, "googleapi: Error 403: Rate Limit Exceeded, rateLimitExceeded"
	case errors.Is(f.err, cloud.ErrDenied):
		return codes.PermissionDenied, fmt.Sprintf("googleapi: Error 403: Required 'compute.instances.%s' permission for '%s', forbidden", call, gceInstance(f.machine))
	}
	return codes.Internal, f.err.Error()
}
