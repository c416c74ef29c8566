package live

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"unmoor.io/unmoor/internal/driver"
	"unmoor.io/unmoor/internal/snapshot"
)

// clusterKinds are listed whole for any question: the API cannot select attachments
// by volume or volumes by disk, and zones and free slots concern every node.
func clusterKinds() []snapshot.Kind {
	return []snapshot.Kind{
		snapshot.KindVolumes, snapshot.KindAttachments, snapshot.KindNodes,
		snapshot.KindCSINodes, snapshot.KindCSIDrivers, snapshot.KindStorageClasses,
	}
}

// namespacedKinds are listed in each namespace that the question reaches.
func namespacedKinds() []snapshot.Kind {
	return []snapshot.Kind{
		snapshot.KindPods, snapshot.KindEvents, snapshot.KindClaims, snapshot.KindReplicaSets,
		snapshot.KindDeployments, snapshot.KindStatefulSets, snapshot.KindJobs,
	}
}

func listEach(kinds []snapshot.Kind, namespace string) []query {
	queries := make([]query, len(kinds))
	for i, kind := range kinds {
		queries[i] = query{kind: kind, namespace: namespace}
	}
	return queries
}

func podsOn(node string) query {
	return query{kind: snapshot.KindPods, fields: fields.OneTermEqualSelector("spec.nodeName", node).String()}
}

// startingPods finds those that a node may be blocking with no object to show it,
// as with a dangling attachment or a stale lock.
func startingPods() query {
	return query{kind: snapshot.KindPods, fields: "status.phase=Pending,spec.nodeName!="}
}

func (r *reading) wholeCluster() bool { return r.scope.Namespace == "" && len(r.scope.Targets) == 0 }

// seeds are the queries that the question itself calls for. A label selector does
// not narrow them: the holder may have other labels.
func (r *reading) seeds() []query {
	if len(r.scope.Targets) == 0 {
		return listEach(namespacedKinds(), r.scope.Namespace)
	}
	var queries []query
	for _, target := range r.scope.Targets {
		namespace := cmp.Or(target.Key.Namespace, r.scope.Namespace)
		switch {
		case target.Kind == snapshot.KindVolumes:
		case target.Kind == snapshot.KindNodes:
			queries = append(queries, podsOn(target.Key.Name), startingPods())
		case namespace == "":
			queries = append(queries, query{kind: target.Kind, fields: fields.OneTermEqualSelector("metadata.name", target.Key.Name).String()})
		default:
			queries = append(queries, listEach(namespacedKinds(), namespace)...)
		}
	}
	return queries
}

// wantedObjects returns every query that the objects read so far call for.
func (r *reading) wantedObjects() []query {
	queries := slices.Concat(r.seeds(), listEach(clusterKinds(), ""))
	if !r.wholeCluster() {
		// Events about nodes and volumes land in the default namespace.
		queries = append(queries, query{kind: snapshot.KindEvents, namespace: metav1.NamespaceDefault, fields: "involvedObject.namespace="})
		queries = append(queries, r.followed()...)
	}
	for v := range r.snap.Volumes.Unordered() {
		if driver.IsRookFlex(v.Disk.Driver) {
			queries = append(queries, query{kind: snapshot.KindRookRecords})
			break
		}
	}
	return append(queries, r.fallbacks()...)
}

// wantedLeases asks for heartbeats, attachers' leaders and journals in one list,
// and then for as many of them as narrower rights might allow.
func (r *reading) wantedLeases() []query {
	all := query{kind: snapshot.KindLeases}
	if !r.failed(all) {
		return []query{all}
	}
	heartbeats := query{kind: snapshot.KindLeases, namespace: snapshot.NodeLeaseNamespace}
	queries := []query{heartbeats, {kind: snapshot.KindLeases, namespace: snapshot.JournalNamespace}}
	if r.scope.Namespace != "" {
		queries = append(queries, query{kind: snapshot.KindLeases, namespace: r.scope.Namespace})
	}
	if r.failed(heartbeats) {
		for node := range r.nodesNamed() {
			queries = append(queries, query{kind: snapshot.KindLeases, namespace: snapshot.NodeLeaseNamespace, name: node})
		}
	}
	return queries
}
