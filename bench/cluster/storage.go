package cluster

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"unmoor.io/unmoor/internal/snapshot"
)

const className = "gp3"

func claimName(i int) string  { return "data-" + podName(statefulSetName(i), i) }
func volumeName(i int) string { return "pvc-" + string(uid("PersistentVolumeClaim", claimName(i))) }

func podName(set string, i int) string { return set + "-" + strconv.Itoa(i%statefulReplicas) }

func diskOf(i int) snapshot.Disk {
	return snapshot.Disk{Driver: Driver, Handle: "vol-" + digest("disk", claimName(i))[:17]}
}

func capacity() corev1.ResourceList {
	return corev1.ResourceList{"storage": resource.MustParse("50Gi")}
}

func claimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:        corev1.VolumeResourceRequirements{Requests: capacity()},
		StorageClassName: new(className),
		VolumeMode:       new(corev1.PersistentVolumeFilesystem),
	}
}

// Claim returns the claim of the i-th pod.
func (s Size) Claim(i int) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		TypeMeta:   typed("v1", "PersistentVolumeClaim"),
		ObjectMeta: s.meta("PersistentVolumeClaim", namespaceOf(i), claimName(i)),
		Spec:       claimSpec(),
	}
	claim.Spec.VolumeName = volumeName(i)
	claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: capacity()}
	claim.Labels, claim.Finalizers = selectorOf(statefulSetName(i)), []string{"kubernetes.io/pvc-protection"}
	claim.Annotations = map[string]string{
		"pv.kubernetes.io/bind-completed": "yes", "pv.kubernetes.io/bound-by-controller": "yes",
		"volume.kubernetes.io/selected-node": NodeName(i % s.Nodes), "volume.kubernetes.io/storage-provisioner": Driver,
	}
	return claim
}

// Volume returns the volume of the i-th pod.
func (s Size) Volume(i int) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{
		TypeMeta:   typed("v1", "PersistentVolume"),
		ObjectMeta: s.meta("PersistentVolume", "", volumeName(i)),
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Capacity: capacity(),
			StorageClassName: className, VolumeMode: new(corev1.PersistentVolumeFilesystem),
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: namespaceOf(i), Name: claimName(i),
				UID: uid("PersistentVolumeClaim", claimName(i)),
			},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: "In", Values: []string{zoneOf(i % s.Nodes)}}},
			}}}},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{
		Driver: Driver, VolumeHandle: diskOf(i).Handle, FSType: "ext4",
		VolumeAttributes: map[string]string{"storage.kubernetes.io/csiProvisionerIdentity": "1767000000000-8081-" + Driver},
	}
	volume.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": Driver}
	volume.Finalizers = []string{"kubernetes.io/pv-protection", "external-attacher/ebs-csi-aws-com"}
	return volume
}

// Attachment returns the attachment of the i-th pod's volume.
func (s Size) Attachment(i int) *storagev1.VolumeAttachment {
	node := NodeName(i % s.Nodes)
	attachment := &storagev1.VolumeAttachment{
		TypeMeta:   typed("storage.k8s.io/v1", "VolumeAttachment"),
		ObjectMeta: s.meta("VolumeAttachment", "", diskOf(i).AttachmentName(node)),
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: Driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new(volumeName(i))},
		},
		Status: storagev1.VolumeAttachmentStatus{Attached: true, AttachmentMetadata: map[string]string{"devicePath": "/dev/xvdaa"}},
	}
	attachment.Annotations = map[string]string{snapshot.NodeIDAnnotation: instanceID(i % s.Nodes)}
	attachment.Finalizers = []string{"external-attacher/ebs-csi-aws-com"}
	return attachment
}

func (s Size) storageClass(int) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		TypeMeta: typed("storage.k8s.io/v1", "StorageClass"), ObjectMeta: s.meta("StorageClass", "", className),
		Provisioner: Driver, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}

func (s Size) csiDriver(int) *storagev1.CSIDriver {
	return &storagev1.CSIDriver{
		TypeMeta: typed("storage.k8s.io/v1", "CSIDriver"), ObjectMeta: s.meta("CSIDriver", "", Driver),
		Spec: storagev1.CSIDriverSpec{AttachRequired: new(true)},
	}
}
