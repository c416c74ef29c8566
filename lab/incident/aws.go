package incident

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/scenario"
)

func awsIncidents() []Incident {
	return []Incident{{
		Name:    "power-cut",
		Summary: "A node loses power under a StatefulSet's pod",
		Cause:   v1alpha1.CauseNodeDown,
		Options: scenario.Options{Driver: driver.EBS()},
		stage:   powerCut,
	}, {
		Name:    "ebs-stuck-attaching",
		Summary: `Of a pod's two in-tree volumes, one stays in "attaching" on one node`,
		Cause:   v1alpha1.CauseAttachStuck,
		Options: scenario.Options{Driver: driver.EBS()},
		stage:   stuckAttaching,
	}, {
		Name:    "ebs-wrong-zone",
		Summary: "A hand-made volume is in another zone, and does not say so",
		Cause:   v1alpha1.CauseWrongZone,
		Options: scenario.Options{Driver: driver.EBS(), Nodes: 1},
		stage:   wrongZone,
	}}
}

func powerCut(ctx context.Context, s *Staged) error {
	if err := s.run(ctx, scenario.StatefulSet); err != nil {
		return err
	}
	if err := s.Holder.PowerOff(); err != nil {
		return err
	}
	return s.WaitNotReady(ctx, s.Holder)
}

// stuckAttaching hangs every attach of that disk to that machine: only another node will do.
func stuckAttaching(ctx context.Context, s *Staged) error {
	healthy, err := s.NewVolume(ctx, scenario.VolumeOptions{Claim: "data", InTree: true})
	if err != nil {
		return err
	}
	if s.Volume, err = s.NewVolume(ctx, scenario.VolumeOptions{Claim: "logs", InTree: true}); err != nil {
		return err
	}
	s.Cloud.AddRule(cloud.Rule{Kind: cloud.OpAttach, Disk: s.Volume.Disk, Machine: s.Nodes[0].ID, Hang: true})
	if err := s.deployStuck(ctx, s.Nodes[0], healthy); err != nil {
		return err
	}
	_, err = s.WaitForAttachment(ctx, healthy, func(va storagev1.VolumeAttachment) bool { return va.Status.Attached })
	return err
}

func wrongZone(ctx context.Context, s *Staged) (err error) {
	s.Volume, err = s.NewVolume(ctx, scenario.VolumeOptions{
		Zones: s.Options.Platform.Zones[1:2],
		Edit:  func(pv *corev1.PersistentVolume) { pv.Spec.NodeAffinity = nil },
	})
	if err != nil {
		return err
	}
	return s.deployRefused(ctx, s.Nodes[0], "InvalidVolume.ZoneMismatch")
}
