package iaas

import (
	"context"
	"fmt"
	"time"

	"unmoor.io/unmoor/internal/provider"
)

// connectAgainAfter is how long a lack of credentials is remembered.
const connectAgainAfter = time.Minute

// connection is one scope's client, or the reason why there is none.
type connection struct {
	// turn is a lock that a caller can stop waiting for.
	turn   chan struct{}
	client *Client
	err    error
	failed time.Time
}

func (p *Provider) client(ctx context.Context, scope string) (*Client, error) {
	p.mu.Lock()
	c := p.connections[scope]
	if c == nil {
		c = &connection{turn: make(chan struct{}, 1)}
		p.connections[scope] = c
	}
	p.mu.Unlock()

	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.client != nil || c.err != nil && time.Since(c.failed) < connectAgainAfter {
		return c.client, c.err
	}
	client, err := p.cloud.Connect(ctx, scope)
	if err != nil && ctx.Err() != nil {
		// Running out of time says nothing about the credentials.
		return nil, fmt.Errorf("looking for credentials: %w", ctx.Err())
	}
	if c.client, c.err = client, nil; err != nil {
		c.client, c.err, c.failed = nil, provider.Mark(err, provider.ErrUnavailable), time.Now()
	}
	return c.client, c.err
}
