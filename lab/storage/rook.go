package storage

import (
	"context"
	_ "embed" // for the manifest
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/driver"
)

//go:embed rook.yaml
var rookManifests string

const rookVolumes = "/apis/rook.io/v1alpha2/namespaces/" + driver.CephClusterID + "/volumes"

func (s *Storage) installRook(ctx context.Context) error {
	if err := s.Cluster.Apply(ctx, rookManifests); err != nil {
		return err
	}
	return lab.Wait(ctx, time.Minute, func(ctx context.Context) error {
		return s.Cluster.Client.Discovery().RESTClient().Get().AbsPath(rookVolumes).Do(ctx).Error()
	})
}

// rookVolume is the record with which legacy Rook locks a volume.
type rookVolume struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Attachments       []rookAttachment `json:"attachments"`
}

type rookAttachment struct {
	Node         string `json:"node"`
	PodNamespace string `json:"podNamespace"`
	PodName      string `json:"podName"`
	ClusterName  string `json:"clusterName"`
	MountDir     string `json:"mountDir"`
	ReadOnly     bool   `json:"readOnly"`
}

type rookRecords struct{ client kubernetes.Interface }

// claim takes a record over only if its pod is gone, or is the same pod on the
// same node. So a StatefulSet's pod on another node finds itself in the way.
func (r rookRecords) claim(ctx context.Context, volume string, want rookAttachment) error {
	record, err := r.read(ctx, volume)
	if err != nil {
		return err
	}
	for _, held := range record.Attachments {
		if held.Node == want.Node && held.PodNamespace == want.PodNamespace && held.PodName == want.PodName {
			continue
		}
		pod, err := r.client.CoreV1().Pods(held.PodNamespace).Get(ctx, held.PodName, metav1.GetOptions{})
		if err == nil {
			return fmt.Errorf("failed to attach volume %s for pod %s/%s. Volume is already attached by pod %s/%s. Status %s",
				volume, want.PodNamespace, want.PodName, held.PodNamespace, held.PodName, pod.Status.Phase)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	record.Attachments = []rookAttachment{want}
	return r.write(ctx, record)
}

func (r rookRecords) release(ctx context.Context, volume, dir string) error {
	record, err := r.read(ctx, volume)
	if err != nil || record.ResourceVersion == "" {
		return err
	}
	record.Attachments = slices.DeleteFunc(record.Attachments, func(a rookAttachment) bool { return a.MountDir == dir })
	return r.write(ctx, record)
}

// read returns a new, empty record if there is none.
func (r rookRecords) read(ctx context.Context, volume string) (rookVolume, error) {
	record := rookVolume{TypeMeta: metav1.TypeMeta{APIVersion: "rook.io/v1alpha2", Kind: "Volume"}, ObjectMeta: metav1.ObjectMeta{Name: volume}}
	body, err := r.client.Discovery().RESTClient().Get().AbsPath(rookVolumes, volume).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return record, nil
	} else if err != nil {
		return record, err
	}
	err = json.Unmarshal(body, &record)
	return record, err
}

func (r rookRecords) write(ctx context.Context, record rookVolume) error {
	body, err := json.Marshal(record)
	if err != nil {
		return err
	}
	request := r.client.Discovery().RESTClient().Post().AbsPath(rookVolumes)
	if record.ResourceVersion != "" {
		request = r.client.Discovery().RESTClient().Put().AbsPath(rookVolumes, record.Name)
	}
	return request.SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}
