package manifest

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"
)

const (
	// maxWorkers is about as many as one splitter can keep busy.
	maxWorkers = 8
	batchBytes = 128 << 10
	// arenaBytes fits a batch of YAML and the JSON made from it.
	arenaBytes = 2*batchBytes + batchBytes/4
	// heldOverhead is what an Object and its chunk take beyond their text.
	heldOverhead = 512
)

// pipeline splits on one goroutine, decodes on several and visits on one.
type pipeline[T any] struct {
	options Options
	decode  func(*Object) (T, error)
	visit   func(*Object, T) error

	work, ordered chan *batch[T]
	room          *semaphore.Weighted // bytes in flight, so that huge documents take turns
	filling       *batch[T]
	spare         chan arena

	held      []*Object // items that wait for their list's kind
	heldBytes int
}

type batch[T any] struct {
	chunks  []*chunk
	arena   arena
	size    int64
	read    int64 // bytes of input up to its end
	results []result[T]
	err     error // follows the results
	done    chan struct{}
}

type result[T any] struct {
	object *Object
	value  T
}

func (p *pipeline[T]) split(ctx context.Context, paths []string, stdin io.Reader) {
	defer close(p.work)
	defer close(p.ordered)
	w := &walker{options: p.options, stopped: ctx.Err}
	w.scanner.emit = func(c *chunk) error {
		c.data = p.filling.arena.clone(c.data)
		p.filling.chunks = append(p.filling.chunks, c)
		p.filling.read = w.scanner.total
		if p.filling.size += int64(len(c.data)) + 64; p.filling.size < batchBytes {
			return nil
		}
		return p.send(ctx)
	}
	err := w.paths(paths, stdin) // It replaces p.filling as it goes.
	p.filling.err = err
	_ = p.send(ctx) // It fails only when nobody is listening.
}

func (p *pipeline[T]) newBatch() *batch[T] {
	b := &batch[T]{}
	select {
	case b.arena = <-p.spare:
	default:
		if p.options.Reuse {
			b.arena = make(arena, 0, arenaBytes)
		}
	}
	return b
}

func (p *pipeline[T]) send(ctx context.Context) error {
	b := p.filling
	p.filling = p.newBatch()
	b.done, b.size = make(chan struct{}), min(b.size, MaxDocument)
	if err := p.room.Acquire(ctx, b.size); err != nil {
		return err
	}
	for _, queue := range []chan *batch[T]{p.work, p.ordered} {
		select {
		case queue <- b:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (p *pipeline[T]) decodeBatches(ctx context.Context) {
	var parser parser
	for b := range p.work {
		for _, c := range b.chunks {
			if ctx.Err() != nil {
				return
			}
			if err := parser.objects(c, &b.arena, func(o *Object) error { return p.decodeInto(b, o) }); err != nil {
				b.err = err
				break
			}
		}
		close(b.done)
	}
}

func (p *pipeline[T]) decodeInto(b *batch[T], o *Object) (err error) {
	r := result[T]{object: o}
	if !o.waitsForKind() {
		if r.value, err = p.decodeChecked(o); err != nil {
			return err
		}
	}
	b.results = append(b.results, r)
	return nil
}

// decodeChecked reports malformed JSON also in objects that the caller ignores.
func (p *pipeline[T]) decodeChecked(o *Object) (T, error) {
	value, err := p.decode(o)
	if err == nil && !o.checked {
		err = checkJSON(o.File, o.Line, o.JSON)
	}
	return value, err
}

// visitBatches does not wait for the splitter, which may be blocked on stdin.
func (p *pipeline[T]) visitBatches(ctx context.Context) error {
	for {
		var b *batch[T]
		select {
		case b = <-p.ordered:
		case <-ctx.Done():
		}
		if b == nil {
			return ctx.Err()
		}
		select {
		case <-b.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		for _, r := range b.results {
			if err := p.deliver(r); err != nil {
				return err
			}
		}
		if b.err != nil {
			return b.err
		}
		if p.options.Progress != nil && len(b.chunks) > 0 {
			p.options.Progress(b.chunks[len(b.chunks)-1].file, b.read)
		}
		p.room.Release(b.size)
		select {
		case p.spare <- b.arena[:0]:
		default:
		}
	}
}

func (p *pipeline[T]) deliver(r result[T]) error {
	o := r.object
	if o.waitsForKind() {
		// They outlive their batch.
		if o.JSON = bytes.Clone(o.JSON); len(p.held) == 0 || p.held[len(p.held)-1].source != o.source {
			o.source.data = bytes.Clone(o.source.data)
			p.heldBytes += len(o.source.data)
		}
		p.held = append(p.held, o)
		if p.heldBytes += len(o.JSON) + heldOverhead; p.heldBytes > MaxHeld {
			return &Error{o.File, o.Line, fmt.Errorf("%w: more than %d MiB of list items with no kind", ErrLimit, MaxHeld>>20)}
		}
		return nil
	}
	if o.source.role == listEnd {
		if err := p.release(o.Item().or(o.source.fallback)); err != nil {
			return err
		}
	}
	return p.visit(o, r.value)
}

func (p *pipeline[T]) release(kind Type) error {
	held := p.held
	p.held, p.heldBytes = nil, 0
	for i, o := range held {
		held[i], o.Type = nil, kind
		value, err := p.decodeChecked(o)
		if err != nil {
			return err
		}
		if err := p.visit(o, value); err != nil {
			return err
		}
	}
	return nil
}

// arena holds a batch's text. What does not fit goes on the heap.
type arena []byte

func (a *arena) clone(data []byte) []byte {
	start, end := len(*a), len(*a)+len(data)
	if end > cap(*a) {
		return bytes.Clone(data)
	}
	*a = append(*a, data...)
	return (*a)[start:end:end]
}
