package scenario

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	translation "k8s.io/csi-translation-lib"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/sidecar"
)

const volumeSize = 1 << 30

// Volume is a claim, and what is behind it.
type Volume struct {
	Claim, PV string
	// Disk is its id in the scenario's Cloud and Witness.
	Disk string
}

// VolumeOptions describes a volume that an administrator made by hand.
type VolumeOptions struct {
	// Claim defaults to "data".
	Claim string
	// Driver defaults to the scenario's.
	Driver driver.Identity
	// Zones defaults to the platform's first. Two make a regional disk.
	Zones []string
	// MultiAttach makes a ReadWriteMany volume on a disk that allows it.
	MultiAttach bool
	// InTree spells the PersistentVolume as the old built-in plugin did.
	InTree bool
	// Edit has the last word on the PersistentVolume.
	Edit func(*corev1.PersistentVolume)
}

// Claim returns a claim of the scenario's StorageClass. If you create it, it is
// provisioned for its first pod; see [Scenario.VolumeOf].
func (s *Scenario) Claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: s.Namespace},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: new(s.Name),
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(volumeSize, resource.BinarySI)}},
		},
	}
}

// NewVolume makes a disk, its PersistentVolume and a claim, and waits until they are bound.
func (s *Scenario) NewVolume(ctx context.Context, options VolumeOptions) (Volume, error) {
	if options.Driver.Name == "" {
		options.Driver = s.Options.Driver
	}
	if options.Zones == nil && options.Driver.TopologyKey != "" {
		options.Zones = s.Options.Platform.Zones[:1]
	}
	claim := s.Claim(cmp.Or(options.Claim, "data"))
	name := s.Name + "-" + claim.Name
	if options.Driver.IsFlex() {
		name = driver.ImageName(name)
	}
	claim.Spec.VolumeName = name
	if options.MultiAttach {
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	}
	disk, err := s.CreateDisk(ctx, options.Driver, cloud.Disk{Name: name, Zones: options.Zones, MultiAttach: options.MultiAttach, SizeBytes: volumeSize})
	if err != nil {
		return Volume{}, err
	}
	pv, err := s.persistentVolume(options, disk, claim)
	if err != nil {
		return Volume{}, err
	}
	if _, err := s.Client.CoreV1().PersistentVolumes().Create(ctx, pv, metav1.CreateOptions{}); err != nil {
		return Volume{}, err
	}
	if _, err := s.Client.CoreV1().PersistentVolumeClaims(s.Namespace).Create(ctx, claim, metav1.CreateOptions{}); err != nil {
		return Volume{}, err
	}
	_, err = s.waitBound(ctx, claim.Name)
	return Volume{Claim: claim.Name, PV: name, Disk: disk.ID}, err
}

func (s *Scenario) persistentVolume(options VolumeOptions, disk cloud.Disk, claim *corev1.PersistentVolumeClaim) (pv *corev1.PersistentVolume, err error) {
	id := options.Driver
	pv = sidecar.PersistentVolume(claim.Spec.VolumeName, id.Name, id.Volume(disk), claim)
	if id.IsFlex() {
		pv.Spec.CSI, pv.Spec.FlexVolume = nil, &corev1.FlexPersistentVolumeSource{Driver: id.Name, Options: id.Attributes(disk)}
	}
	if options.InTree {
		if pv, err = translation.New().TranslateCSIPVToInTree(pv); err != nil {
			return nil, err
		}
		if ebs := pv.Spec.AWSElasticBlockStore; ebs != nil {
			ebs.VolumeID = "aws://" + disk.Zones[0] + "/" + disk.ID
		}
	}
	if options.Edit != nil {
		options.Edit(pv)
	}
	return pv, nil
}

// VolumeOf waits until a claim of the scenario's driver has been provisioned.
func (s *Scenario) VolumeOf(ctx context.Context, claim string) (Volume, error) {
	name, err := s.waitBound(ctx, claim)
	if err != nil {
		return Volume{}, err
	}
	pv, err := s.Client.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return Volume{}, err
	}
	if pv.Spec.CSI == nil {
		return Volume{}, fmt.Errorf("%s is not a CSI volume", name)
	}
	return Volume{Claim: claim, PV: name, Disk: s.Options.Driver.DiskID(pv.Spec.CSI.VolumeHandle)}, nil
}

func (s *Scenario) waitBound(ctx context.Context, name string) (pv string, err error) {
	err = lab.Wait(ctx, Patience, func(ctx context.Context) error {
		claim, err := s.Client.CoreV1().PersistentVolumeClaims(s.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if pv = claim.Spec.VolumeName; claim.Status.Phase != corev1.ClaimBound {
			return fmt.Errorf("claim %s is %s", name, claim.Status.Phase)
		}
		return nil
	})
	return pv, err
}
