package incident

import (
	"context"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/scenario"
)

func gceIncidents() []Incident {
	return []Incident{{
		Name:    "gce-rollout-deadlock",
		Summary: "A rolling update puts the new pod on another node",
		Cause:   v1alpha1.CauseRolloutDeadlock,
		Options: scenario.Options{Driver: driver.PD()},
		stage:   rolloutDeadlock,
	}, {
		Name:    "gce-forgotten-disk",
		Summary: "A disk is left on a machine, and Kubernetes has no record of it",
		Cause:   v1alpha1.CauseDanglingAttachment,
		Options: scenario.Options{Driver: driver.PD()},
		stage:   forgottenDisk,
	}}
}

func rolloutDeadlock(ctx context.Context, s *Staged) error {
	if err := s.run(ctx, scenario.Deployment); err != nil {
		return err
	}
	if err := s.Update(ctx, s.Workload, s.Nodes[1]); err != nil {
		return err
	}
	return s.WaitForEvent(ctx, "Volume is already used by pod")
}

func forgottenDisk(ctx context.Context, s *Staged) (err error) {
	if s.Volume, err = s.NewVolume(ctx, scenario.VolumeOptions{}); err != nil {
		return err
	}
	s.Holder = s.Nodes[0]
	if _, err := s.Cloud.Attach(s.Volume.Disk, cloud.Attachment{Machine: s.Holder.ID}); err != nil {
		return err
	}
	return s.deployRefused(ctx, s.Nodes[1], "is already being used by")
}
