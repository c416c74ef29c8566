package iaas

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"unmoor.io/unmoor/internal/provider"
)

// Reader returns one result for each id, in order.
type Reader[T Record] func(ctx context.Context, ids []string) []Result[T]

// Result is a record, or why there is none.
type Result[T Record] struct {
	Record T
	Err    error
}

// Batched is a Reader for an API that looks up to size ids at once, and leaves out those it does not know.
func Batched[T Record](size int, find func(ctx context.Context, ids []string) ([]T, error)) Reader[T] {
	return func(ctx context.Context, ids []string) []Result[T] {
		results := make([]Result[T], 0, len(ids))
		for batch := range slices.Chunk(ids, size) {
			records, err := find(ctx, batch)
			if err != nil {
				return append(results, failAll[T](len(ids)-len(results), err)...)
			}
			found := byID(records)
			for _, id := range batch {
				record, ok := found[strings.ToLower(id)]
				result := Result[T]{Record: record}
				if !ok {
					result.Err = fmt.Errorf("%s: %w", id, provider.ErrNotFound)
				}
				results = append(results, result)
			}
		}
		return results
	}
}

const (
	// listAbove is the number of ids beyond which listing everything is likely to take fewer calls.
	listAbove = 8
	// parallelCalls is how many lookups are in flight at once.
	parallelCalls = 4
)

// OneByOne is a Reader for an API that looks up one id at a time. For many ids it
// first tries list, if there is one. A paged list can skip a record, so only get
// is believed when it says "not found".
func OneByOne[T Record](get func(ctx context.Context, id string) (T, error), list func(ctx context.Context, ids []string) ([]T, error)) Reader[T] {
	return func(ctx context.Context, ids []string) []Result[T] {
		var listed map[string]T
		if list != nil && len(ids) > listAbove {
			records, err := list(ctx, ids)
			if errors.Is(err, provider.ErrThrottled) {
				return failAll[T](len(ids), err)
			}
			// Listing may need a permission that looking up does not.
			listed = byID(records)
		}
		results := make([]Result[T], len(ids))
		group, throttling := errgroup.WithContext(ctx)
		group.SetLimit(parallelCalls)
		for i, id := range ids {
			if record, ok := listed[strings.ToLower(id)]; ok {
				results[i].Record = record
				continue
			}
			group.Go(func() error {
				if results[i].Err = context.Cause(throttling); results[i].Err == nil {
					results[i] = getChecked(ctx, get, id)
				}
				if errors.Is(results[i].Err, provider.ErrThrottled) {
					return results[i].Err
				}
				return nil
			})
		}
		_ = group.Wait() // Each result holds its own error.
		return results
	}
}

// getChecked refuses a reply about something else: an empty one would read as "nobody holds it".
func getChecked[T Record](ctx context.Context, get func(context.Context, string) (T, error), id string) Result[T] {
	record, err := get(ctx, id)
	if err == nil && !strings.EqualFold(record.id(), id) {
		err = fmt.Errorf("the reply is not about %s", id)
	}
	if err != nil {
		return Result[T]{Err: err}
	}
	return Result[T]{Record: record}
}

func byID[T Record](records []T) map[string]T {
	index := make(map[string]T, len(records))
	for _, record := range records {
		index[strings.ToLower(record.id())] = record
	}
	return index
}

func failAll[T Record](count int, err error) []Result[T] {
	return slices.Repeat([]Result[T]{{Err: err}}, count)
}

// read looks each ref up once, scope by scope.
func read[T Record](ctx context.Context, p *Provider, reader func(*Client) Reader[T], refs ...Ref) map[Ref]Result[T] {
	results := make(map[Ref]Result[T], len(refs))
	byScope := map[string][]string{}
	for _, ref := range refs {
		if _, seen := results[ref]; !seen && ref.ID != "" {
			results[ref] = Result[T]{}
			byScope[ref.Scope] = append(byScope[ref.Scope], ref.ID)
		}
	}
	for scope, ids := range byScope {
		var found []Result[T]
		if client, err := p.client(ctx, scope); err != nil {
			found = failAll[T](len(ids), err)
		} else {
			found = reader(client)(ctx, ids)
		}
		for i, id := range ids {
			results[Ref{scope, id}] = found[i]
		}
	}
	return results
}

func (p *Provider) readDisks(ctx context.Context, refs ...Ref) map[Ref]Result[Disk] {
	results := read(ctx, p, func(c *Client) Reader[Disk] { return c.Disks }, refs...)
	for ref, result := range results {
		if result.Record.Doubt != nil {
			results[ref] = Result[Disk]{Err: result.Record.Doubt}
		}
	}
	return results
}

func (p *Provider) readMachines(ctx context.Context, refs ...Ref) map[Ref]Result[Machine] {
	return read(ctx, p, func(c *Client) Reader[Machine] { return c.Machines }, refs...)
}
