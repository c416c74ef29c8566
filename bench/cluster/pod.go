package cluster

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Pod returns the i-th pod. The first Volumes of them have a claim each.
func (s Size) Pod(i int) *corev1.Pod {
	app, ownerKind := deploymentName(i), "ReplicaSet"
	owner := replicaSetName(app, 2)
	name := fmt.Sprintf("%s-%s%d", owner, digest("pod", fmt.Sprint(i))[:4], i%deploymentReplicas)
	if i < s.Volumes {
		app, ownerKind = statefulSetName(i), "StatefulSet"
		owner, name = app, podName(app, i)
	}
	template := templateOf(app)
	pod := &corev1.Pod{TypeMeta: typed("v1", "Pod"), ObjectMeta: s.meta("Pod", namespaceOf(i), name), Spec: template.Spec}
	pod.GenerateName, pod.OwnerReferences = owner+"-", ownedBy("apps/v1", ownerKind, owner)
	pod.Labels, pod.Annotations = template.Labels, template.Annotations
	pod.Spec.NodeName = NodeName(i % s.Nodes)
	if i < s.Volumes {
		pod.Labels["statefulset.kubernetes.io/pod-name"] = name
		mount(pod, "/data", corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(i)},
		}})
	}
	admit(pod)
	pod.Status = s.podStatus(i, pod)
	return pod
}

func mount(pod *corev1.Pod, path string, volume corev1.Volume) {
	container := &pod.Spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: path})
	pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
}

// admit adds what the API server's admission adds to every pod.
func admit(pod *corev1.Pod) {
	pod.Spec.ServiceAccountName, pod.Spec.EnableServiceLinks = "default", new(true)
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
			Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
		})
	}
	token := &corev1.ProjectedVolumeSource{DefaultMode: new(int32(0o644)), Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}, Items: []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
			Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"},
		}}}},
	}}
	mount(pod, "/var/run/secrets/kubernetes.io/serviceaccount", corev1.Volume{
		Name: "kube-api-access-" + digest("token", pod.Name)[:5], VolumeSource: corev1.VolumeSource{Projected: token},
	})
}

func (s Size) podStatus(i int, pod *corev1.Pod) corev1.PodStatus {
	started, container := s.ago(47*time.Hour), pod.Spec.Containers[0]
	hostIP, podIP := nodeIP(i%s.Nodes), fmt.Sprintf("100.%d.%d.%d", 64+i>>16, i>>8&255, i&255)
	status := corev1.PodStatus{
		Phase: corev1.PodRunning, QOSClass: corev1.PodQOSGuaranteed, StartTime: &started,
		HostIP: hostIP, HostIPs: []corev1.HostIP{{IP: hostIP}}, PodIP: podIP, PodIPs: []corev1.PodIP{{IP: podIP}},
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: container.Name, Image: container.Image, ImageID: container.Image + "@sha256:" + digest("image", container.Image),
			ContainerID: "containerd://" + digest("container", pod.Name), Ready: true, Started: new(true),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
		}},
	}
	for _, kind := range []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: started})
	}
	return status
}

func (s Size) event(i int) *corev1.Event {
	pod := s.Pod(i * podsPerEvent)
	event := &corev1.Event{
		TypeMeta: typed("v1", "Event"), ObjectMeta: s.meta("Event", pod.Namespace, pod.Name+"."+digest("event", pod.Name)[:16]),
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Source:         corev1.EventSource{Component: "kubelet", Host: pod.Spec.NodeName},
		FirstTimestamp: s.ago(40 * time.Minute), LastTimestamp: s.ago(20 * time.Minute), Count: 2,
		Type: corev1.EventTypeNormal, Reason: "Pulled",
		Message: fmt.Sprintf("Container image %q already present on machine", pod.Spec.Containers[0].Image),
	}
	if i%4 == 0 {
		event.Type, event.Reason = corev1.EventTypeWarning, "Unhealthy"
		event.Message = "Readiness probe failed: dial tcp " + pod.Status.PodIP + ":8080: connect: connection refused"
	}
	return event
}
