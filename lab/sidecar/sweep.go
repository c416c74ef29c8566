package sidecar

import (
	"context"
	"slices"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"k8s.io/apimachinery/pkg/labels"
)

// sweep attaches again what Kubernetes calls attached and the driver does not.
// It walks VolumeAttachments only, so it never finds a disk that has none. What
// it cannot read waits for the next round.
func (a *attacher) sweep(ctx context.Context) {
	attachments, err := a.lister.List(labels.Everything())
	if err != nil {
		return
	}
	list, err := a.Controller.ListVolumes(ctx, &csi.ListVolumesRequest{})
	if err != nil {
		return
	}
	published := map[string][]string{}
	for _, entry := range list.GetEntries() {
		published[entry.GetVolume().GetVolumeId()] = entry.GetStatus().GetPublishedNodeIds()
	}
	for _, va := range attachments {
		if va.Spec.Attacher != a.Name || !va.Status.Attached {
			continue
		}
		nodeID := va.Annotations[NodeIDAnnotation]
		if source, err := a.source(ctx, va, nodeID); err == nil && !slices.Contains(published[source.VolumeHandle], nodeID) {
			a.lost.Store(va.Name, true)
			a.attachments.Add(va.Name)
		}
	}
}
