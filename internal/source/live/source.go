// Package live reads a snapshot from a cluster's API server. It only reads.
package live

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"unmoor.io/unmoor/internal/snapshot"
)

const (
	dialTimeout = 10 * time.Second
	// requestTimeout bounds one page, unless the config sets its own.
	requestTimeout = 45 * time.Second
	// loginTimeout leaves a person time to answer a credential plugin.
	loginTimeout = 5 * time.Minute
)

// Source reads one cluster. It is safe for concurrent use.
type Source struct {
	// Progress, if set before the first Read, is told how many objects a read has so far.
	Progress func(objects int)

	client       rest.Interface
	host         string
	clock        *serverClock
	timeout      time.Duration
	greetTimeout time.Duration
	greeted      atomic.Bool
}

// New returns a source for the cluster. It does no I/O.
func New(config *rest.Config) (*Source, error) {
	s := &Source{host: config.Host, clock: &serverClock{}, timeout: requestTimeout, greetTimeout: dialTimeout + 5*time.Second}
	if config.Timeout > 0 {
		s.timeout, s.greetTimeout = config.Timeout, config.Timeout
	}
	if config.ExecProvider != nil {
		s.greetTimeout = loginTimeout
	}

	config = rest.CopyConfig(config)
	config.Timeout = 0
	// Reads are bounded by their concurrency, and the server has its own fair queuing.
	config.QPS, config.RateLimiter = -1, nil
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.ContentType = mediaJSON
	config.WarningHandler = rest.NoWarnings{}
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{next, s.clock} })

	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot set up a client for %s: %w", s.host, err)
	}
	s.client = client
	return s, nil
}

// Now is the time by the API server's clock, which is the one that snapshots use.
func (s *Source) Now() time.Time { return s.clock.correct(time.Now()) }

// Read returns what bears on the scope, uncached. A kind that cannot be read is
// recorded in the snapshot's coverage; only the pods in question are indispensable.
func (s *Source) Read(ctx context.Context, scope snapshot.Scope) (*snapshot.Snapshot, error) {
	if err := s.greet(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	r := newReading(s, scope)
	// Leases go last so that a slow read does not make them look stale.
	for _, wanted := range []func() []query{r.wantedObjects, r.wantedLeases} {
		if err := r.runUntilSettled(ctx, wanted); err != nil {
			return nil, err
		}
		if err := r.podsError(); err != nil {
			return nil, err
		}
	}
	r.snap.Coverage = r.coverage(s.clock.correct(began))
	r.snap.At = s.Now()
	return r.snap, nil
}

// LacksNamespace reports whether the cluster says that there is no such namespace.
func (s *Source) LacksNamespace(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return apierrors.IsNotFound(s.client.Get().AbsPath("/api/v1").Resource("namespaces").Name(name).Do(ctx).Error())
}

// greet makes one request on its own, so that a credential plugin runs once, the
// concurrent requests share a connection, and a dead cluster fails one time.
func (s *Source) greet(ctx context.Context) error {
	if s.greeted.Load() {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, s.greetTimeout)
	defer cancel()
	err := s.client.Get().AbsPath("/version").MaxRetries(1).Do(limited).Error()
	if err != nil && !apierrors.IsForbidden(err) {
		return s.failure(ctx, err)
	}
	s.greeted.Store(true)
	return nil
}
