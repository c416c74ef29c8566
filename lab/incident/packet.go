package incident

import (
	"context"
	"errors"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/scenario"
)

func packetIncidents() []Incident {
	return []Incident{{
		Name:    "packet-detach-refused",
		Summary: "A Deployment is deleted and made again; its old iSCSI session blocks the detach",
		Cause:   v1alpha1.CauseDetachFailing,
		Options: scenario.Options{Driver: driver.Packet()},
		stage:   detachRefused,
	}, {
		Name:    "packet-already-attached",
		Summary: "After a refused detach is forgotten, the attach to the same machine is refused",
		Cause:   v1alpha1.CauseAlreadyAttachedHere,
		Options: scenario.Options{Driver: driver.Packet(), Nodes: 1},
		stage:   alreadyAttached,
	}}
}

// EndSession logs the first node out of the volume's iSCSI target, and lets later sessions end on time.
func (s *Staged) EndSession() error {
	return errors.Join(s.Cloud.SetSessionLinger(s.Volume.Disk, 0), s.Cloud.EndSession(s.Volume.Disk, s.Nodes[0].ID))
}

// deleteWithSessionOpen returns the attachment whose detach is being refused.
func deleteWithSessionOpen(ctx context.Context, s *Staged) (va storagev1.VolumeAttachment, err error) {
	if err := s.run(ctx, scenario.Deployment); err != nil {
		return va, err
	}
	if err := errors.Join(s.Cloud.SetSessionLinger(s.Volume.Disk, 24*time.Hour), s.Delete(ctx, s.Workload)); err != nil {
		return va, err
	}
	return s.WaitForAttachment(ctx, s.Volume, func(va storagev1.VolumeAttachment) bool { return says(va.Status.DetachError, "422 Cannot detach") })
}

// detachRefused lasts until EndSession, or until the holder loses power.
func detachRefused(ctx context.Context, s *Staged) error {
	if _, err := deleteWithSessionOpen(ctx, s); err != nil {
		return err
	}
	return s.deployRefused(ctx, s.Nodes[1], "Attached to wrong device")
}

func alreadyAttached(ctx context.Context, s *Staged) error {
	va, err := deleteWithSessionOpen(ctx, s)
	if err != nil {
		return err
	}
	if err := s.StripFinalizers(ctx, va.Name); err != nil {
		return err
	}
	s.Holder = nil
	if err := s.deployRefused(ctx, s.Nodes[0], "422 Instance is already attached"); err != nil {
		return err
	}
	return s.EndSession()
}
