package incident

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/scenario"
)

func digitalOceanIncidents() []Incident {
	oneDroplet := scenario.Options{Driver: driver.DigitalOcean(), Nodes: 1}
	return []Incident{{
		Name:    "do-attach-timeout",
		Summary: "The attach of a hand-made volume times out",
		Cause:   v1alpha1.CauseAttachStuck,
		Options: oneDroplet,
		stage:   attachTimeout,
	}, {
		Name:    "do-recycled-attach-timeout",
		Summary: "A node is drained and recycled, and the attach to its successor times out",
		Cause:   v1alpha1.CauseAttachStuck,
		Options: oneDroplet,
		stage:   recycledAttachTimeout,
	}, {
		Name:    "do-recycled-undrained",
		Summary: "A node is recycled with no drain, and its attachment stays",
		Cause:   v1alpha1.CauseNodeGone,
		Options: scenario.Options{Driver: driver.DigitalOcean()},
		stage:   recycledUndrained,
	}, {
		Name:    "do-driver-not-installed",
		Summary: "A hand-made volume gives the driver's former name",
		Cause:   v1alpha1.CauseAttacherMissing,
		Options: oneDroplet,
		stage:   driverNotInstalled,
	}}
}

func attachTimeout(ctx context.Context, s *Staged) (err error) {
	if s.Volume, err = s.NewVolume(ctx, scenario.VolumeOptions{}); err != nil {
		return err
	}
	s.hangNextAttach()
	return s.deployRefused(ctx, s.Nodes[0], "DeadlineExceeded")
}

func recycledAttachTimeout(ctx context.Context, s *Staged) error {
	if err := s.run(ctx, scenario.Deployment); err != nil {
		return err
	}
	if err := s.Delete(ctx, s.Workload); err != nil {
		return err
	}
	if err := s.WaitDetached(ctx, s.Volume); err != nil {
		return err
	}
	if err := s.RemoveNode(ctx, s.Holder); err != nil {
		return err
	}
	successor, err := s.AddNode(ctx, "")
	if err != nil {
		return err
	}
	s.Holder = nil
	s.hangNextAttach()
	return s.deployRefused(ctx, successor, "DeadlineExceeded")
}

// recycledUndrained lasts six minutes, after which Kubernetes detaches by itself.
func recycledUndrained(ctx context.Context, s *Staged) error {
	if err := s.run(ctx, scenario.Deployment); err != nil {
		return err
	}
	if err := s.RemoveNode(ctx, s.Holder); err != nil {
		return err
	}
	return s.WaitForEvent(ctx, "already exclusively attached")
}

func driverNotInstalled(ctx context.Context, s *Staged) (err error) {
	s.Volume, err = s.NewVolume(ctx, scenario.VolumeOptions{
		Edit: func(pv *corev1.PersistentVolume) { pv.Spec.CSI.Driver = "com.digitalocean.csi.dobs" },
	})
	if err != nil {
		return err
	}
	return s.deployStuck(ctx, s.Nodes[0])
}
