package sidecar

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	translation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"
)

// source returns the CSI volume of an attachment, translating an in-tree one.
func (a *attacher) source(ctx context.Context, va *storagev1.VolumeAttachment, nodeID string) (*corev1.CSIPersistentVolumeSource, error) {
	if inline := va.Spec.Source.InlineVolumeSpec; inline != nil {
		return inline.CSI, nil
	}
	pv, err := a.Client.CoreV1().PersistentVolumes().Get(ctx, *va.Spec.Source.PersistentVolumeName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	if pv.Spec.CSI != nil {
		return pv.Spec.CSI, nil
	}
	translator := translation.New()
	if pv, err = translator.TranslateInTreePVToCSI(klog.FromContext(ctx), pv); err != nil {
		return nil, fmt.Errorf("failed to translate in tree pv to CSI: %w", err)
	}
	pv.Spec.CSI.VolumeHandle, err = translator.RepairVolumeHandle(a.Name, pv.Spec.CSI.VolumeHandle, nodeID)
	return pv.Spec.CSI, err
}

// protectVolume keeps an attachment's PersistentVolume until it is detached.
func (a *attacher) protectVolume(ctx context.Context, va *storagev1.VolumeAttachment) error {
	name := va.Spec.Source.PersistentVolumeName
	if name == nil {
		return nil
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pv, err := a.Client.CoreV1().PersistentVolumes().Get(ctx, *name, metav1.GetOptions{})
		switch {
		case err != nil:
			return err
		case pv.DeletionTimestamp != nil:
			return fmt.Errorf("PersistentVolume %q is marked for deletion", pv.Name)
		case slices.Contains(pv.Finalizers, a.finalizer):
			return nil
		}
		pv.Finalizers = append(pv.Finalizers, a.finalizer)
		_, err = a.Client.CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{})
		return err
	})
}

// syncVolume lets a deleted PersistentVolume go once it has no attachment.
func (a *attacher) syncVolume(ctx context.Context, name string) error {
	pv, err := a.Client.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{})
	if err != nil || pv.DeletionTimestamp == nil || !slices.Contains(pv.Finalizers, a.finalizer) {
		return ignoreNotFound(err)
	}
	attachments, err := a.lister.List(labels.Everything())
	if err != nil {
		return err
	}
	for _, va := range attachments {
		if used := va.Spec.Source.PersistentVolumeName; used != nil && *used == name {
			return nil
		}
	}
	pv.Finalizers = without(pv.Finalizers, a.finalizer)
	_, err = a.Client.CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{})
	return ignoreNotFound(err)
}
