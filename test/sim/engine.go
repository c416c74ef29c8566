package sim

import (
	"container/heap"
	"fmt"
	"io"
	"time"
)

// engine is simulated time: a queue of events, run in order.
type engine struct {
	dice
	now    time.Duration
	events eventQueue
	serial int
	// trace is nil unless the run is being read.
	trace io.Writer
	// failure ends the run.
	failure *Failure
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

func (e *engine) clock() time.Time {
	const epoch = 1_767_607_200
	return time.Unix(epoch, 0).UTC().Add(e.now)
}

func (e *engine) after(d time.Duration, do func()) {
	e.serial++
	heap.Push(&e.events, &event{e.now + d, e.serial, do})
}

// every repeats an event, starting at a random phase, with a kubelet's 4% of jitter.
func (e *engine) every(period time.Duration, do func()) {
	var tick func()
	tick = func() {
		do()
		e.after(e.between(period, period+period/25), tick)
	}
	e.after(e.between(0, period), tick)
}

// runFor reports whether the condition came true in time. It may be nil.
func (e *engine) runFor(limit time.Duration, done func() bool) bool {
	end := e.now + limit
	for e.failure == nil {
		if done != nil && done() {
			return true
		}
		if e.events[0].at > end {
			e.now = end
			break
		}
		next := heap.Pop(&e.events).(*event)
		e.now = next.at
		next.do()
	}
	return false
}

func (e *engine) log(format string, args ...any) {
	if e.trace != nil {
		_, _ = fmt.Fprintf(e.trace, "%7.1f  %s\n", e.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (e *engine) fail(broken Property, format string, args ...any) {
	if e.failure == nil {
		e.failure = &Failure{broken, fmt.Sprintf(format, args...)}
		e.log("FAILURE %s", e.failure)
	}
}

type eventQueue []*event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}
func (q *eventQueue) Push(e any) { *q = append(*q, e.(*event)) }
func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
