package trim

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/internal/snapshot"
)

func podVolumes(pod *corev1.Pod) []snapshot.PodVolume {
	volumes := make([]snapshot.PodVolume, 0, 4) // On the stack, for most pods.
	for i := range pod.Spec.Volumes {
		if volume, matters := podVolume(pod, &pod.Spec.Volumes[i]); matters {
			volumes = append(volumes, volume)
		}
	}
	return compact(volumes)
}

func podVolume(pod *corev1.Pod, volume *corev1.Volume) (snapshot.PodVolume, bool) {
	trimmed := snapshot.PodVolume{Name: volume.Name}
	switch {
	case volume.PersistentVolumeClaim != nil:
		trimmed.Claim, trimmed.ReadOnly = volume.PersistentVolumeClaim.ClaimName, volume.PersistentVolumeClaim.ReadOnly
	case volume.Ephemeral != nil:
		trimmed.Claim, trimmed.Ephemeral = pod.Name+"-"+volume.Name, true
	case volume.Secret != nil:
		trimmed.Secrets = required(nil, volume.Secret.SecretName, volume.Secret.Optional)
	case volume.ConfigMap != nil:
		trimmed.ConfigMaps = required(nil, volume.ConfigMap.Name, volume.ConfigMap.Optional)
	case volume.Projected != nil:
		if !isServiceAccountVolume(volume) {
			trimmed.Secrets, trimmed.ConfigMaps = projected(volume.Projected)
		}
	case volume.EmptyDir != nil, volume.HostPath != nil, volume.DownwardAPI != nil, volume.Image != nil, volume.GitRepo != nil:
	default:
		trimmed.Inline, trimmed.ReadOnly = inlineDisk(pod, volume)
	}
	return trimmed, trimmed.Claim != "" || trimmed.Inline != nil || len(trimmed.Secrets)+len(trimmed.ConfigMaps) > 0
}

// isServiceAccountVolume recognises the volume that admission adds to nearly every pod.
func isServiceAccountVolume(volume *corev1.Volume) bool {
	return strings.HasPrefix(volume.Name, "kube-api-access-")
}

func projected(volume *corev1.ProjectedVolumeSource) (secrets, configMaps []string) {
	for _, source := range volume.Sources {
		if source.Secret != nil {
			secrets = required(secrets, source.Secret.Name, source.Secret.Optional)
		}
		if source.ConfigMap != nil {
			configMaps = required(configMaps, source.ConfigMap.Name, source.ConfigMap.Optional)
		}
	}
	return secrets, configMaps
}

func required(names []string, name string, optional *bool) []string {
	if isTrue(optional) {
		return names
	}
	return append(names, name)
}
