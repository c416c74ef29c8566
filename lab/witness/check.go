package witness

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// What a witness can find.
var (
	ErrTwoWriters    = errors.New("two writers")
	ErrRecordMissing = errors.New("acknowledged record is missing")
)

// Check returns the first fault of each kind on each disk. It reads a disk's
// present contents, by block, with read.
func (w *Witness) Check(read func(disk string) (map[int]string, error)) error {
	w.mu.Lock()
	all := maps.Clone(w.writes)
	w.mu.Unlock()
	var faults []error
	for _, disk := range slices.Sorted(maps.Keys(all)) {
		faults = append(faults, interleaved(all[disk]))
		blocks, err := read(disk)
		if err != nil {
			faults = append(faults, fmt.Errorf("%w: disk %s cannot be read: %w", ErrRecordMissing, disk, err))
			continue
		}
		faults = append(faults, missing(all[disk], blocks))
	}
	return errors.Join(faults...)
}

// interleaved finds a mount that wrote both before and after another's write.
// It compares times, not positions: an acknowledgement can be logged late.
func interleaved(writes []Write) error {
	first := map[int]Write{}
	for _, write := range writes {
		own, seen := first[write.Mount]
		if !seen {
			first[write.Mount] = write
			continue
		}
		for _, other := range first {
			if other.At.After(own.At) && write.Started.After(other.At) {
				return fmt.Errorf("%w on disk %s: %s wrote %q at %s, although %s had written %q at %s", ErrTwoWriters, write.Disk,
					write.Node, write.Record, write.At.Format(time.StampMilli), other.Node, other.Record, other.At.Format(time.StampMilli))
			}
		}
	}
	return nil
}

func missing(writes []Write, blocks map[int]string) error {
	for _, write := range writes {
		if found := blocks[write.Block]; found != write.Record {
			return fmt.Errorf("%w from disk %s: %s wrote %q to block %d, which now holds %q",
				ErrRecordMissing, write.Disk, write.Node, write.Record, write.Block, found)
		}
	}
	return nil
}
