package sidecar

import (
	"context"
	"errors"

	"github.com/container-storage-interface/spec/lib/go/csi"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
)

type provisioner struct {
	Config
	claims, released queue
}

func newProvisioner(config Config, factory informers.SharedInformerFactory) (*provisioner, error) {
	p := &provisioner{Config: config, claims: newQueue(), released: newQueue()}
	return p, errors.Join(
		onChange(factory.Core().V1().PersistentVolumeClaims().Informer(), func(claim *corev1.PersistentVolumeClaim) {
			if claim.Spec.VolumeName == "" && claim.Annotations[volume.AnnStorageProvisioner] == p.Name {
				p.claims.Add(cache.MetaObjectToName(claim).String())
			}
		}),
		onChange(factory.Core().V1().PersistentVolumes().Informer(), func(pv *corev1.PersistentVolume) {
			if p.mustReclaim(pv) {
				p.released.Add(pv.Name)
			}
		}),
	)
}

func (p *provisioner) provision(ctx context.Context, key string) error {
	name, err := cache.ParseObjectName(key)
	if err != nil {
		return err
	}
	claim, err := p.Client.CoreV1().PersistentVolumeClaims(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil || claim.Spec.VolumeName != "" {
		return ignoreNotFound(err)
	}
	class, err := p.Client.StorageV1().StorageClasses().Get(ctx, volume.GetPersistentVolumeClaimClass(claim), metav1.GetOptions{})
	if err != nil {
		return err
	}
	request := &csi.CreateVolumeRequest{
		Name:               "pvc-" + string(claim.UID),
		CapacityRange:      &csi.CapacityRange{RequiredBytes: claim.Spec.Resources.Requests.Storage().Value()},
		VolumeCapabilities: []*csi.VolumeCapability{mountCapability()},
		Parameters:         class.Parameters,
	}
	if selected := claim.Annotations[volume.AnnSelectedNode]; selected != "" {
		node, err := p.Client.CoreV1().Nodes().Get(ctx, selected, metav1.GetOptions{})
		if err != nil {
			return err
		}
		request.AccessibilityRequirements = &csi.TopologyRequirement{Preferred: []*csi.Topology{{Segments: node.Labels}}}
	}
	created, err := p.Controller.CreateVolume(ctx, request)
	if err != nil {
		return err
	}
	pv := PersistentVolume(request.GetName(), p.Name, created.GetVolume(), claim)
	pv.Annotations = map[string]string{volume.AnnDynamicallyProvisioned: p.Name}
	pv.Spec.PersistentVolumeReclaimPolicy = *class.ReclaimPolicy
	if _, err = p.Client.CoreV1().PersistentVolumes().Create(ctx, pv, metav1.CreateOptions{}); apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// PersistentVolume describes a driver's volume, reserved for a claim and retained after it.
func PersistentVolume(name, driver string, v *csi.Volume, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(v.GetCapacityBytes(), resource.BinarySI)},
			AccessModes:                   claim.Spec.AccessModes,
			StorageClassName:              volume.GetPersistentVolumeClaimClass(claim),
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: driver, VolumeHandle: v.GetVolumeId(), FSType: "ext4", VolumeAttributes: v.GetVolumeContext(),
			}},
		},
	}
	var terms []corev1.NodeSelectorTerm
	for _, topology := range v.GetAccessibleTopology() {
		var term corev1.NodeSelectorTerm
		for key, value := range topology.GetSegments() {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
		}
		terms = append(terms, term)
	}
	if len(terms) > 0 {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
	return pv
}

func (p *provisioner) mustReclaim(pv *corev1.PersistentVolume) bool {
	return pv.Annotations[volume.AnnDynamicallyProvisioned] == p.Name && pv.Spec.CSI != nil &&
		pv.Status.Phase == corev1.VolumeReleased && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
}

func (p *provisioner) reclaim(ctx context.Context, name string) error {
	pv, err := p.Client.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{})
	if err != nil || !p.mustReclaim(pv) {
		return ignoreNotFound(err)
	}
	if _, err := p.Controller.DeleteVolume(ctx, &csi.DeleteVolumeRequest{VolumeId: pv.Spec.CSI.VolumeHandle}); err != nil {
		return err
	}
	return ignoreNotFound(p.Client.CoreV1().PersistentVolumes().Delete(ctx, name, metav1.DeleteOptions{}))
}
