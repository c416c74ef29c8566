package snapshot

// Scope is the question that a snapshot is read for. A snapshot may hold more
// than its scope, such as a holder in another namespace.
type Scope struct {
	// Namespace is empty for all namespaces.
	Namespace string `json:"namespace,omitempty"`
	// Selector is a label selector for pods.
	Selector string `json:"selector,omitempty"`
	// Targets is empty for everything in the namespace.
	Targets []Target `json:"targets,omitempty"`
}

// IsZero reports whether the scope is the whole cluster.
func (s Scope) IsZero() bool { return s.Namespace == "" && s.Selector == "" && len(s.Targets) == 0 }

// Target is one object asked about. Its kind is pods, persistentvolumeclaims,
// persistentvolumes, nodes, deployments, statefulsets or jobs.
type Target struct {
	Kind Kind `json:"kind"`
	// Key has no namespace for a cluster-scoped kind, or to match in any namespace.
	Key Key `json:"key"`
}
