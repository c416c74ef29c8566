package provider

import (
	"fmt"
	"sync"
	"time"
)

const (
	firstPause   = 2 * time.Second
	longestPause = time.Minute
)

// backoff keeps calls from a provider that is throttling: the quota is the CSI driver's too.
type backoff struct {
	mu    sync.Mutex
	pause time.Duration
	until time.Time
}

// check returns an error while the provider is to be left alone.
func (b *backoff) check(now time.Time) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.Before(b.until) {
		return fmt.Errorf("%w: leaving the provider alone for up to %s", ErrThrottled, b.pause)
	}
	return nil
}

// throttled starts a pause, twice as long as the last if that one ended recently.
func (b *backoff) throttled(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case now.Before(b.until):
		return
	case now.Sub(b.until) < longestPause:
		b.pause = min(2*b.pause, longestPause)
	default:
		b.pause = firstPause
	}
	b.until = now.Add(b.pause)
}
