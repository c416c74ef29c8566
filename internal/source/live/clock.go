package live

import (
	"net/http"
	"sync"
	"time"
)

// clockTolerance is how far the local clock may differ before it is corrected.
const clockTolerance = time.Second

// serverClock tracks how far the API server's clock is ahead of the local one.
type serverClock struct {
	mu     sync.Mutex
	offset time.Duration
	// settled is when a quick response fixed the offset.
	settled time.Time
}

func (c *serverClock) correct(local time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return local.Add(c.offset).UTC()
}

// observe takes a Date header, which was truncated to the second at some moment
// between sent and received. Once settled, the offset stays unless the local clock
// is reset: proofs measure the time between snapshots, and neither rounding nor
// API servers that disagree with each other may add to it.
func (c *serverClock) observe(date, sent, received time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Round(0) drops the monotonic reading, which leaves the wall clock's.
	reset := received.Round(0).Sub(c.settled.Round(0)) - received.Sub(c.settled)
	if !c.settled.IsZero() && reset.Abs() < clockTolerance {
		return
	}
	least, most := date.Sub(received), date.Add(time.Second).Sub(sent)
	if c.offset < least-clockTolerance || c.offset > most+clockTolerance {
		c.offset = least + time.Second/2
	}
	if received.Sub(sent) < clockTolerance {
		c.settled = received
	}
}

// clockReader shows every response's Date header to the clock.
type clockReader struct {
	next  http.RoundTripper
	clock *serverClock
}

func (r clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := r.next.RoundTrip(request)
	if err == nil {
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			r.clock.observe(date, sent, time.Now())
		}
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (r clockReader) WrappedRoundTripper() http.RoundTripper { return r.next }
