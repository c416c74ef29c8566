package iaas

import (
	"net/http"
	"strings"

	"unmoor.io/unmoor/internal/provider"
)

// ByStatus marks an error by the HTTP status that came with it. After a server's
// error or a timeout, the request may still take effect.
func ByStatus(err error, status int) error {
	switch {
	case status == http.StatusTooManyRequests:
		return provider.Mark(err, provider.ErrRejected, provider.ErrThrottled)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return provider.Mark(err, provider.ErrRejected, provider.ErrDenied)
	case status >= 400 && status < 499 && status != http.StatusRequestTimeout:
		return provider.Mark(err, provider.ErrRejected)
	}
	return err
}

// ByResponse is ByStatus for an API whose "not found" is a 404 with a JSON body.
// Any other 404 may be a proxy's, or come from a wrong endpoint.
func ByResponse(err error, status int, header http.Header) error {
	if status == http.StatusNotFound && strings.Contains(header.Get("Content-Type"), "json") {
		return NotFound(err)
	}
	return ByStatus(err, status)
}

// NotFound marks the API's own "no such disk or machine".
func NotFound(err error) error { return provider.Mark(err, provider.ErrRejected, provider.ErrNotFound) }

// Busy marks a refusal that may not last.
func Busy(err error) error { return provider.Mark(err, provider.ErrRejected, provider.ErrBusy) }
