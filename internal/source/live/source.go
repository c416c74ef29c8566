// Package live reads a snapshot from a cluster's API server. It only reads.
package live

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"unmoor.io/unmoor/internal/snapshot"
)

// Source reads one cluster. It is safe for concurrent use.
type Source struct {
	config *rest.Config
}

// New returns a source for the cluster. It does no I/O.
func New(config *rest.Config) (*Source, error) { return &Source{config: config}, nil }

// Read returns what bears on the scope, uncached.
func (s *Source) Read(context.Context, snapshot.Scope) (*snapshot.Snapshot, error) {
	return nil, errors.New("cannot read " + s.config.Host + " yet")
}
