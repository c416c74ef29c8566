package live

import (
	"net/http"
	"sync/atomic"
	"time"
)

// clockTolerance is how far the local clock may differ before it is corrected.
const clockTolerance = time.Second

// serverClock tracks how far the API server's clock is ahead of the local one.
type serverClock struct {
	offset atomic.Int64
}

func (c *serverClock) correct(local time.Time) time.Time {
	return local.Add(time.Duration(c.offset.Load())).UTC()
}

// observe takes a Date header, which was truncated to the second at some moment
// between sent and received. The offset moves only when that rules it out, so
// that the rounding does not make time jitter from one snapshot to the next.
func (c *serverClock) observe(date, sent, received time.Time) {
	least, most := date.Sub(received), date.Add(time.Second).Sub(sent)
	if offset := time.Duration(c.offset.Load()); offset < least-clockTolerance || offset > most+clockTolerance {
		c.offset.Store(int64(least + time.Second/2))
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
