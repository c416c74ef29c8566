// Package linttest holds manifests with the verdicts that they deserve. The rules,
// their patches and the admission policy are all tested on them.
package linttest

import (
	"fmt"
	"strings"
)

// Fields of a pod's spec.
const (
	data        = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	firstOfDB   = "volumes: [{name: v, persistentVolumeClaim: {claimName: data-db-0}}]"
	listedTwice = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}, {name: w, persistentVolumeClaim: {claimName: data}}]"
	onNodeA     = "nodeSelector: {kubernetes.io/hostname: a}"
	anyTaint    = "tolerations: [{operator: Exists}]"
)

// Fields of a workload's spec.
const (
	recreate  = "strategy: {type: Recreate}"
	templates = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"
)

// Fields of a PersistentVolume's spec.
const (
	ebsDisk  = "csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}"
	nfsShare = "csi: {driver: nfs.csi.k8s.io, volumeHandle: 'files#export'}"
)

func join(fields ...string) string {
	var given []string
	for _, field := range fields {
		if field != "" {
			given = append(given, field)
		}
	}
	return strings.Join(given, ", ")
}

func object(apiVersion, kind, name, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, name, fields)
}

func withMetadata(manifest, fields string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {"+fields+", ", 1)
}

func ignoring(rules, manifest string) string {
	return withMetadata(manifest, "annotations: {unmoor.io/lint-ignore: '"+rules+"'}")
}

func asVersion(apiVersion, manifest string) string {
	return strings.Replace(manifest, "apps/v1", apiVersion, 1)
}

func claim(name, modes string, fields ...string) string {
	return object("v1", "PersistentVolumeClaim", name, "spec: {accessModes: ["+modes+"], "+join(append(fields, "resources: {requests: {storage: 1Gi}}")...)+"}")
}

func volume(name, modes string, fields ...string) string {
	return object("v1", "PersistentVolume", name, "spec: {accessModes: ["+modes+"], capacity: {storage: 1Gi}, "+join(fields...)+"}")
}

func class(name, provisioner string, fields ...string) string {
	return object("storage.k8s.io/v1", "StorageClass", name, join(append(fields, "provisioner: "+provisioner)...))
}

func podSpec(fields ...string) string {
	mounts := "volumeMounts: [{name: v, mountPath: /v}]"
	switch pod := join(fields...); {
	case strings.Contains(pod, listedTwice):
		mounts = "volumeMounts: [{name: v, mountPath: /v}, {name: w, mountPath: /w}]"
	case !strings.Contains(pod, "{name: v,"):
		mounts = ""
	}
	return "spec: {" + join(append(fields, "containers: [{"+join("name: main", "image: app", mounts)+"}]")...) + "}"
}

func template(name string, pod ...string) string {
	return "template: {metadata: {labels: {app: " + name + ", part-of: shop}}, " + podSpec(pod...) + "}"
}

func workload(apiVersion, kind, name, spec string, pod ...string) string {
	return object(apiVersion, kind, name, "spec: {"+join(spec, "selector: {matchLabels: {app: "+name+"}}", template(name, pod...))+"}")
}

func deployment(name, spec string, pod ...string) string {
	return workload("apps/v1", "Deployment", name, spec, pod...)
}

func statefulSet(name, spec string, pod ...string) string {
	return workload("apps/v1", "StatefulSet", name, join(spec, "serviceName: "+name), pod...)
}

func job(name, spec string, pod ...string) string {
	return object("batch/v1", "Job", name, "spec: {"+join(spec, template(name, append(pod, "restartPolicy: Never")...))+"}")
}

func cronJob(name, spec string, pod ...string) string {
	return object("batch/v1", "CronJob", name,
		"spec: {"+join(spec, "schedule: '@daily'", "jobTemplate: {spec: {"+template(name, append(pod, "restartPolicy: Never")...)+"}}")+"}")
}

func autoscaler(target, bounds string) string {
	return object("autoscaling/v2", "HorizontalPodAutoscaler", target, "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: "+target+"}, "+bounds+"}")
}

func rolling(bounds string) string { return "strategy: {rollingUpdate: {" + bounds + "}}" }

func podAffinity(topologyKey, selector string) string {
	return "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " + topologyKey + ", " + selector + "}]}}"
}

func beside(label string) string {
	return podAffinity("kubernetes.io/hostname", "labelSelector: {matchLabels: {"+label+"}}")
}

func nodeTerms(key, values string) string {
	return "{nodeSelectorTerms: [{matchExpressions: [{key: " + key + ", operator: In, values: [" + values + "]}]}]}"
}

func onNodes(key, values string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " + nodeTerms(key, values) + "}}"
}

func reachedFrom(key, values string) string {
	return "nodeAffinity: {required: " + nodeTerms(key, values) + "}"
}
