package rollout

import (
	"cmp"
	"strings"

	"unmoor.io/unmoor/internal/snapshot"
)

// Manager is a tool that would undo a change made to the live object.
type Manager struct {
	// Tool is Helm, Argo CD or Flux.
	Tool string
	// Unit is what the tool calls the thing that holds the workload, such as release.
	Unit string
	// Name is that thing's name, if the workload records it.
	Name string
}

// String reads like "Helm release grafana".
func (m Manager) String() string {
	if m.Name == "" {
		return m.Tool
	}
	return m.Tool + " " + m.Unit + " " + m.Name
}

// ManagerOf tells from a workload's labels and annotations who manages it. Flux
// and Argo CD win over Helm, since they run it.
func ManagerOf(workload *snapshot.Meta) (Manager, bool) {
	labels, annotations := workload.Labels, workload.Annotations
	if name := labels["helm.toolkit.fluxcd.io/name"]; name != "" {
		return Manager{"Flux", "HelmRelease", name}, true
	}
	if name := labels["kustomize.toolkit.fluxcd.io/name"]; name != "" {
		return Manager{"Flux", "Kustomization", name}, true
	}
	tracked, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	if name := cmp.Or(tracked, labels["argocd.argoproj.io/instance"]); name != "" {
		return Manager{"Argo CD", "application", name}, true
	}
	release := annotations["meta.helm.sh/release-name"]
	by := cmp.Or(labels["app.kubernetes.io/managed-by"], labels["heritage"])
	if release != "" || by == "Helm" || by == "Tiller" {
		return Manager{"Helm", "release", cmp.Or(release, labels["app.kubernetes.io/instance"], labels["release"])}, true
	}
	return Manager{}, false
}
