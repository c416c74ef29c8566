package snapshot

// Scope is the question that a snapshot is read for. A snapshot may hold more
// than its scope, such as a holder in another namespace.
type Scope struct {
	// Namespace is empty for all namespaces.
	Namespace string
	// Selector is a label selector for pods.
	Selector string
	// Targets is empty for everything in the namespace.
	Targets []Target
}

// Target is one object asked about. Its kind is pods, persistentvolumeclaims,
// persistentvolumes, nodes, deployments, statefulsets or jobs.
type Target struct {
	Kind Kind
	// Key has no namespace for a cluster-scoped kind, or to match in any namespace.
	Key Key
}
