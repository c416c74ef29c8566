//go:build lab

package sidecar_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/sidecar"
)

const finalizer = "external-attacher/pd-csi-storage-gke-io"

// The disk is an in-tree one, whose translated handle names no project.
const objects = `
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: a}
spec:
  drivers: [{name: pd.csi.storage.gke.io, nodeID: projects/lab/zones/z/instances/a}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pv}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  gcePersistentDisk: {pdName: disk}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: va}
spec: {attacher: pd.csi.storage.gke.io, nodeName: a, source: {persistentVolumeName: pv}}
`

type rig struct {
	*lab.Cluster
	t     *testing.T
	cloud *cloud.Cloud
}

func (r rig) must(errs ...error) {
	r.t.Helper()
	if err := errors.Join(errs...); err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) until(what string, done func() bool) {
	r.t.Helper()
	lab.Eventually(r.t, time.Minute, func(context.Context) error {
		if !done() {
			return fmt.Errorf("still waiting for %s: %+v", what, r.attachment())
		}
		return nil
	})
}

// attachment is empty once the object has gone.
func (r rig) attachment() *storagev1.VolumeAttachment {
	va, err := r.Client.StorageV1().VolumeAttachments().Get(r.t.Context(), "va", metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		r.must(err)
	}
	return va
}

func (r rig) volume() *corev1.PersistentVolume {
	pv, err := r.Client.CoreV1().PersistentVolumes().Get(r.t.Context(), "pv", metav1.GetOptions{})
	r.must(err)
	return pv
}

func (r rig) diskAttached() bool { return len(r.cloud.DisksOn("a")) == 1 }

func start(t *testing.T) rig {
	id, account := driver.PD(), driver.NewAccount("test")
	r := rig{lab.Start(t, lab.APIOnly()), t, account.Cloud}
	_, machineErr := r.cloud.AddMachine(cloud.Machine{ID: "a", Zone: "z"})
	_, diskErr := r.cloud.AddDisk(cloud.Disk{ID: "disk", Zones: []string{"z"}})
	r.must(machineErr, diskErr, r.Apply(t.Context(), objects))
	r.cloud.SetFault(cloud.Driver, cloud.Throttled)
	controller := driver.NewController(id)
	controller.Serve(account)
	ended := make(chan error)
	go func() {
		ended <- sidecar.Run(t.Context(), sidecar.Config{Client: r.Client, Name: id.Name, Controller: controller, Timeout: id.Timeout, Sweep: time.Second})
	}()
	t.Cleanup(func() { r.must(<-ended) })
	return r
}

func TestAttacher(t *testing.T) {
	r, ctx := start(t), t.Context()
	attachments := r.Client.StorageV1().VolumeAttachments()

	started := time.Now()
	r.until("five tries", func() bool { return r.cloud.Calls(cloud.Driver) >= 5 })
	if took := time.Since(started); took < 6*time.Second {
		t.Errorf("five tries took only %s: there is no backoff", took)
	}
	va := r.attachment()
	if va.Status.AttachError == nil || !slices.Contains(va.Finalizers, finalizer) || !slices.Contains(r.volume().Finalizers, finalizer) ||
		va.Annotations[sidecar.NodeIDAnnotation] != "projects/lab/zones/z/instances/a" {
		t.Errorf("after a failed attach: %+v", va)
	}

	// Each change is one more try, long before the backoff would allow so many.
	for i := range 5 {
		calls := r.cloud.Calls(cloud.Driver)
		_, err := attachments.Patch(ctx, "va", types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{"nudge":"%d"}}}`, i), metav1.PatchOptions{})
		r.must(err)
		r.until("another try", func() bool { return r.cloud.Calls(cloud.Driver) > calls })
	}
	r.cloud.SetFault(cloud.Driver, cloud.Healthy)
	_, err := attachments.Patch(ctx, "va", types.MergePatchType, []byte(`{"metadata":{"annotations":{"nudge":null}}}`), metav1.PatchOptions{})
	r.must(err)
	r.until("the attach", func() bool { s := r.attachment().Status; return s.Attached && s.AttachError == nil })

	_, err = r.cloud.Detach("disk", "a")
	r.must(err)
	r.until("the sweep to attach it again", r.diskAttached)

	// With the CSINode gone, only the annotation names the machine.
	lift := r.cloud.AddRule(cloud.Rule{Kind: cloud.OpDetach, Fail: errors.New("broken")})
	r.must(r.Client.StorageV1().CSINodes().Delete(ctx, "a", metav1.DeleteOptions{}), attachments.Delete(ctx, "va", metav1.DeleteOptions{}),
		r.Client.CoreV1().PersistentVolumes().Delete(ctx, "pv", metav1.DeleteOptions{}))
	r.until("a detach error", func() bool { return r.attachment().Status.DetachError != nil })
	lift()
	r.until("the detach", func() bool { return r.attachment().Name == "" && !r.diskAttached() })
	r.until("the volume to be let go", func() bool { return !slices.Contains(r.volume().Finalizers, finalizer) })

	_, err = r.Client.CoordinationV1().Leases("kube-system").Get(ctx, "external-attacher-leader-pd-csi-storage-gke-io", metav1.GetOptions{})
	r.must(err)
}
