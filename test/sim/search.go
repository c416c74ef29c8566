package sim

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Result is what a search found.
type Result struct {
	Ran int
	// Failed lists the seeds that broke a property, in order.
	Failed []uint64
	Tally  Tally
}

// Search runs the seeds from first on, on every core. It reports each failure at once,
// and stops early when enough have failed.
func Search(first, count uint64, enough int, report io.Writer) Result {
	result := Result{Tally: Tally{}}
	var taken atomic.Uint64
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for more := true; more; {
				n := taken.Add(1) - 1
				if n >= count {
					return
				}
				failure, tally := Generate(first + n).Run(nil)
				mu.Lock()
				result.add(first+n, failure, tally)
				if failure != nil {
					_, _ = fmt.Fprintf(report, "seed %d: %v\n", first+n, failure)
				}
				more = len(result.Failed) < enough
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	slices.Sort(result.Failed)
	return result
}

func (r *Result) add(seed uint64, failure *Failure, tally Tally) {
	r.Ran++
	for what, times := range tally {
		r.Tally[what] += times
	}
	if failure != nil {
		r.Failed = append(r.Failed, seed)
	}
}

// Replay writes the seed's schedule and its trace, shrunk if it fails, and returns the failure.
func Replay(seed uint64, out io.Writer) *Failure {
	s := Generate(seed)
	if failure, _ := s.Run(nil); failure != nil {
		s = Shrink(s, func(candidate Schedule) bool {
			other, _ := candidate.Run(nil)
			return other != nil && other.Broken == failure.Broken
		})
	}
	_, _ = fmt.Fprint(out, s)
	failure, _ := s.Run(out)
	return failure
}
