package cluster

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Workloads are named after the number of any of their pods.
func statefulSetName(pod int) string { return fmt.Sprintf("db-%05d", pod/statefulReplicas) }
func deploymentName(pod int) string  { return fmt.Sprintf("web-%05d", pod/deploymentReplicas) }

func replicaSetName(app string, revision int) string {
	return app + "-" + digest(strconv.Itoa(revision), app)[:10]
}

func imageOf(app string) string { return "registry.example/platform/" + app + ":1.14.2" }

func selectorOf(app string) map[string]string {
	return map[string]string{"app.kubernetes.io/name": app}
}

func templateOf(app string) corev1.PodTemplateSpec {
	labels := selectorOf(app)
	labels["app.kubernetes.io/instance"], labels["app.kubernetes.io/managed-by"] = app, "Helm"
	resources := corev1.ResourceList{"cpu": resource.MustParse("250m"), "memory": resource.MustParse("512Mi")}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{"checksum/config": digest("config", app)}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: "main", Image: imageOf(app), ImagePullPolicy: corev1.PullIfNotPresent,
				Args:  []string{"--listen=:8080", "--config=/etc/app/config.yaml"},
				Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
				Env: []corev1.EnvVar{
					{Name: "LOG_LEVEL", Value: "info"}, {Name: "SERVICE_NAME", Value: app},
					{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "status.podIP"}}},
				},
				Resources: corev1.ResourceRequirements{Requests: resources, Limits: resources},
				ReadinessProbe: &corev1.Probe{
					ProbeHandler:   corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromString("http"), Scheme: "HTTP"}},
					TimeoutSeconds: 1, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3,
				},
				VolumeMounts:           []corev1.VolumeMount{{Name: "config", MountPath: "/etc/app"}},
				TerminationMessagePath: corev1.TerminationMessagePathDefault, TerminationMessagePolicy: corev1.TerminationMessageReadFile,
			}},
			Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: app}, DefaultMode: new(int32(0o644)),
			}}}},
			DNSPolicy: corev1.DNSClusterFirst, RestartPolicy: corev1.RestartPolicyAlways, SchedulerName: corev1.DefaultSchedulerName,
			SecurityContext: &corev1.PodSecurityContext{}, TerminationGracePeriodSeconds: new(int64(30)),
		},
	}
}

func (s Size) releaseMeta(kind string, pod int, app string) metav1.ObjectMeta {
	meta := s.meta(kind, namespaceOf(pod), app)
	meta.Labels = templateOf(app).Labels
	meta.Annotations = map[string]string{"meta.helm.sh/release-name": app, "meta.helm.sh/release-namespace": meta.Namespace}
	return meta
}

func (s Size) statefulSet(i int) *appsv1.StatefulSet {
	pod := i * statefulReplicas
	app := statefulSetName(pod)
	return &appsv1.StatefulSet{
		TypeMeta: typed("apps/v1", "StatefulSet"), ObjectMeta: s.releaseMeta("StatefulSet", pod, app),
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(statefulReplicas)), ServiceName: app,
			Selector: &metav1.LabelSelector{MatchLabels: selectorOf(app)}, Template: templateOf(app),
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: claimSpec()}},
		},
		Status: appsv1.StatefulSetStatus{Replicas: statefulReplicas, ReadyReplicas: statefulReplicas},
	}
}

func (s Size) deployment(i int) *appsv1.Deployment {
	pod := s.Volumes + i*deploymentReplicas
	app, quarter := deploymentName(pod), intstr.FromString("25%")
	return &appsv1.Deployment{
		TypeMeta: typed("apps/v1", "Deployment"), ObjectMeta: s.releaseMeta("Deployment", pod, app),
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(deploymentReplicas)), Selector: &metav1.LabelSelector{MatchLabels: selectorOf(app)}, Template: templateOf(app),
			Strategy: appsv1.DeploymentStrategy{
				Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &quarter, MaxUnavailable: &quarter},
			},
		},
		Status: appsv1.DeploymentStatus{Replicas: deploymentReplicas, ReadyReplicas: deploymentReplicas},
	}
}

// replicaSet returns a Deployment's old, empty revision for an even i, and its current one for an odd i.
func (s Size) replicaSet(i int) *appsv1.ReplicaSet {
	pod, revision := s.Volumes+i/2*deploymentReplicas, 1+i%2
	app, replicas := deploymentName(pod), int32(i%2*deploymentReplicas)
	set := &appsv1.ReplicaSet{
		TypeMeta: typed("apps/v1", "ReplicaSet"), ObjectMeta: s.meta("ReplicaSet", namespaceOf(pod), replicaSetName(app, revision)),
		Spec:   appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: selectorOf(app)}, Template: templateOf(app)},
		Status: appsv1.ReplicaSetStatus{Replicas: replicas, ReadyReplicas: replicas},
	}
	set.Labels, set.OwnerReferences = templateOf(app).Labels, ownedBy("apps/v1", "Deployment", app)
	set.Annotations = map[string]string{"deployment.kubernetes.io/revision": strconv.Itoa(revision)}
	return set
}
