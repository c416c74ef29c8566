package files

import (
	"hash/maphash"
	"maps"
)

// recentMaps lets replicas, which follow one another in a dump, share one copy
// of their labels and annotations. Those maps are a third of a snapshot's memory.
type recentMaps struct {
	seed  maphash.Seed
	slots [1024]map[string]string
}

func newRecentMaps() *recentMaps { return &recentMaps{seed: maphash.MakeSeed()} }

// share returns an equal map that it saw lately, or else the one given.
func (r *recentMaps) share(entries map[string]string) map[string]string {
	if entries == nil {
		return nil
	}
	var hash uint64
	for key, value := range entries {
		hash += maphash.Comparable(r.seed, [2]string{key, value})
	}
	slot := &r.slots[hash%uint64(len(r.slots))]
	if !maps.Equal(*slot, entries) {
		*slot = entries
	}
	return *slot
}
