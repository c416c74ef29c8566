package labtest

import (
	"sync"
	"testing"
)

// Together runs subtests all at once and waits for them. They must not call
// t.Parallel, which would run only one per core: lab tests mostly wait.
func Together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
