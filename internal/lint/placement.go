package lint

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"unmoor.io/unmoor/internal/snapshot"
)

// onlyHost returns the one node that the selector allows by name, or "".
func onlyHost(selector *corev1.NodeSelector) string {
	if selector == nil {
		return ""
	}
	var host string
	for _, term := range selector.NodeSelectorTerms {
		rules := slices.Concat(term.MatchExpressions, term.MatchFields)
		i := slices.IndexFunc(rules, func(r corev1.NodeSelectorRequirement) bool {
			return (r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField) && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1
		})
		if i < 0 || host != "" && host != rules[i].Values[0] {
			return ""
		}
		host = rules[i].Values[0]
	}
	return host
}

func asNode(n *snapshot.Node) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}}
}

// pin returns the one node that the pods can run on, or "".
func (l *linter) pin(w *workload) string {
	if w.Pod.NodeName != "" {
		return w.Pod.NodeName
	}
	if l.Cluster != nil {
		// Any label pins a pod if only one node has it.
		required := nodeaffinity.NewRequiredNodeAffinity(w.Pod.NodeSelector, &w.Pod.Affinity)
		var fitting []string
		for node := range l.Cluster.Nodes.Unordered() {
			if fits, _ := required.Match(asNode(node)); fits {
				fitting = append(fitting, node.Name)
			}
			if len(fitting) == 2 {
				break
			}
		}
		if len(fitting) == 1 {
			return fitting[0]
		}
	}
	if host := w.Pod.NodeSelector[corev1.LabelHostname]; host != "" || w.Pod.Affinity.NodeAffinity == nil {
		return host
	}
	return onlyHost(w.Pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
}

// requiredTerms returns the pod affinity that the scheduler must honour.
func (w *workload) requiredTerms() []corev1.PodAffinityTerm {
	if w.Pod.Affinity.PodAffinity == nil {
		return nil
	}
	return w.Pod.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// anchorsOf returns the things that keep all the workload's pods on one node: a
// node's name, a node-local claim, or pods that they must run beside.
func (l *linter) anchorsOf(w *workload) map[string]bool {
	if w.anchors != nil {
		return w.anchors
	}
	w.anchors = map[string]bool{}
	if node := l.pin(w); node != "" {
		w.anchors["node "+node] = true
	}
	for _, s := range w.uses {
		if s.sharing == itsNode {
			w.anchors["claim "+s.key.String()] = true
		}
	}
	for _, term := range w.requiredTerms() {
		if term.TopologyKey == corev1.LabelHostname && term.LabelSelector != nil {
			l.follow(w, term)
		}
	}
	return w.anchors
}

// follow anchors the workload to the pods that the term selects, unless those are on several nodes.
func (l *linter) follow(w *workload, term corev1.PodAffinityTerm) {
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	if err != nil {
		return
	}
	namespaces := term.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{namespaceOf(&w.Object)}
	}
	var leaders []*workload
	for _, namespace := range namespaces {
		for _, other := range l.inNamespace[namespace] {
			if !selector.Matches(labels.Set(other.Pod.Labels)) {
				continue
			}
			if other.several() && len(other.requiredTerms()) == 0 && len(l.anchorsOf(other)) == 0 {
				return
			}
			leaders = append(leaders, other)
		}
	}
	// This also joins workloads that follow the same pods, when those are not in the input.
	w.anchors[fmt.Sprint("pods ", namespaces, selector)] = true
	for _, leader := range leaders {
		w.anchors[identity(&leader.Object)] = true
		for anchor := range l.anchorsOf(leader) {
			w.anchors[anchor] = true
		}
	}
}

// staysTogether reports whether the workload's own pods can share the storage.
func (l *linter) staysTogether(w *workload, s *storage) bool {
	return s.sharing != onePod && len(l.anchorsOf(w)) > 0
}

// revisionsStayTogether is staysTogether for an old pod and its replacement.
func (l *linter) revisionsStayTogether(w *workload, s *storage) bool {
	perRevision := slices.ContainsFunc(w.requiredTerms(), func(t corev1.PodAffinityTerm) bool {
		return slices.Contains(t.MatchLabelKeys, "pod-template-hash")
	})
	return l.staysTogether(w, s) && (!perRevision || l.pin(w) != "")
}

// sideBySide reports whether two workloads always run on the same node.
func (l *linter) sideBySide(a, b *workload) bool {
	ofA, ofB := l.anchorsOf(a), l.anchorsOf(b)
	for anchor := range ofA {
		if ofB[anchor] {
			return true
		}
	}
	return ofA[identity(&b.Object)] || ofB[identity(&a.Object)]
}
