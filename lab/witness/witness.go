// Package witness watches every write that a lab disk accepts, and reports two
// writers on one disk or the loss of an acknowledged record. It also holds the
// workload that makes those writes.
package witness

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Write is a record that a disk accepted.
type Write struct {
	Disk, Node string
	// Mount tells one staging of the disk from the next, on any node.
	Mount int
	Block int
	// Record is what the workload wrote: its pod's name and a number.
	Record string
	// The disk took the record at some moment between Started and At.
	Started, At time.Time
}

// Witness is a log of accepted writes. It is safe for concurrent use.
type Witness struct {
	mu     sync.Mutex
	mounts int
	writes map[string][]Write
	wrote  chan struct{}
}

// New returns a witness that has seen nothing.
func New() *Witness {
	return &Witness{writes: map[string][]Write{}, wrote: make(chan struct{})}
}

// NewMount returns a fresh value for Write.Mount.
func (w *Witness) NewMount() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.mounts++
	return w.mounts
}

// Accepted records a write.
func (w *Witness) Accepted(write Write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes[write.Disk] = append(w.writes[write.Disk], write)
	close(w.wrote)
	w.wrote = make(chan struct{})
}

// Writes returns a disk's accepted writes, oldest first.
func (w *Witness) Writes(disk string) []Write {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.writes[disk])
}

// Query selects writes to one disk. Its other fields are optional.
type Query struct {
	Disk          string
	Node, NotNode string
	After         time.Time
}

func (q Query) matches(write Write) bool {
	return (q.Node == "" || write.Node == q.Node) && write.Node != q.NotNode && write.Started.After(q.After)
}

// Wait returns the first write that matches, past or future.
func (w *Witness) Wait(ctx context.Context, q Query) (Write, error) {
	for seen := 0; ; {
		w.mu.Lock()
		fresh, wrote := w.writes[q.Disk][seen:], w.wrote
		w.mu.Unlock()
		if i := slices.IndexFunc(fresh, q.matches); i >= 0 {
			return fresh[i], nil
		}
		seen += len(fresh)
		select {
		case <-wrote:
		case <-ctx.Done():
			return Write{}, fmt.Errorf("none of %d writes matches %+v: %w", seen, q, ctx.Err())
		}
	}
}
