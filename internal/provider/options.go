package provider

import "time"

// DefaultTimeout is how long a provider has to answer unless Options says otherwise.
const DefaultTimeout = 20 * time.Second

// Options are the user's settings. The zero value works.
type Options struct {
	// Timeout limits each round of questions. An action is limited by its context.
	Timeout time.Duration
	// Now stamps the answers. It defaults to time.Now.
	Now func() time.Time
}
