package load

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/internal/lint"
	"unmoor.io/unmoor/internal/source/trim"
)

// podManifest is a pod or a template, without the bulk that no rule reads.
type podManifest struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		NodeName       string               `json:"nodeName"`
		NodeSelector   map[string]string    `json:"nodeSelector"`
		Affinity       corev1.Affinity      `json:"affinity"`
		Tolerations    []corev1.Toleration  `json:"tolerations"`
		RestartPolicy  corev1.RestartPolicy `json:"restartPolicy"`
		Volumes        []corev1.Volume      `json:"volumes"`
		InitContainers []container          `json:"initContainers"`
		Containers     []container          `json:"containers"`
	} `json:"spec"`
	Status struct {
		Phase corev1.PodPhase `json:"phase"`
	} `json:"status"`
}

type container struct {
	VolumeMounts  []mount `json:"volumeMounts"`
	VolumeDevices []mount `json:"volumeDevices"`
}

type mount struct {
	Name string `json:"name"`
}

func (d document) pod(m *podManifest) addition {
	if managed(&m.Metadata) || m.Status.Phase == corev1.PodSucceeded || m.Status.Phase == corev1.PodFailed {
		return nil
	}
	return addWorkload(&lint.Workload{
		Object: d.object(&m.Metadata), Pods: 1, Pod: m.pod(), PodPath: []string{"spec"},
		Finite: m.Spec.RestartPolicy == corev1.RestartPolicyNever || m.Spec.RestartPolicy == corev1.RestartPolicyOnFailure,
	}, &m.Metadata)
}

func (m *podManifest) pod() lint.Pod {
	spec := &m.Spec
	pod := lint.Pod{Labels: m.Metadata.Labels, NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations}
	for i, volume := range spec.Volumes {
		// Each pod gets its own of these.
		if volume.Ephemeral != nil || volume.CSI != nil {
			continue
		}
		for _, v := range trim.Pod(&corev1.Pod{Spec: corev1.PodSpec{Volumes: spec.Volumes[i : i+1]}}).Volumes {
			if v.Claim != "" || v.Inline != nil && volume.FlexVolume == nil {
				mounts := append(mountsOf(v.Name, "initContainers", spec.InitContainers), mountsOf(v.Name, "containers", spec.Containers)...)
				pod.Volumes = append(pod.Volumes, lint.PodVolume{PodVolume: v, Index: i, Mounts: mounts})
			}
		}
	}
	return pod
}

func mountsOf(volume, field string, containers []container) []string {
	var pointers []string
	for i, c := range containers {
		collect := func(list string, mounts []mount) {
			for j, m := range mounts {
				if m.Name == volume {
					pointers = append(pointers, fmt.Sprintf("/%s/%d/%s/%d", field, i, list, j))
				}
			}
		}
		collect("volumeMounts", c.VolumeMounts)
		collect("volumeDevices", c.VolumeDevices)
	}
	return pointers
}
