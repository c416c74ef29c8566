package witness_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"unmoor.io/unmoor/lab/witness"
)

func TestCheck(t *testing.T) {
	// A write is a mount, a block, and the seconds at which it began and was acknowledged.
	type write [4]int
	for name, test := range map[string]struct {
		writes           []write
		twoWriters, lost bool
	}{
		"handover":                    {writes: []write{{1, 0, 1, 1}, {1, 1, 2, 2}, {2, 2, 3, 3}}},
		"there and back":              {writes: []write{{1, 0, 1, 1}, {2, 1, 2, 2}, {3, 2, 3, 3}, {3, 3, 4, 4}}},
		"late acknowledgement":        {writes: []write{{1, 0, 1, 1}, {2, 2, 3, 3}, {1, 1, 2, 4}, {2, 3, 5, 5}}},
		"the old writer carries on":   {writes: []write{{1, 0, 1, 1}, {2, 1, 2, 2}, {1, 2, 3, 3}}, twoWriters: true},
		"a delayed write lands later": {writes: []write{{1, 0, 1, 1}, {2, 1, 3, 3}, {1, 1, 2, 4}}, lost: true},
		"both":                        {writes: []write{{1, 0, 1, 1}, {2, 1, 2, 2}, {1, 1, 3, 3}}, twoWriters: true, lost: true},
	} {
		t.Run(name, func(t *testing.T) {
			w, blocks := witness.New(), map[int]string{}
			for i, write := range test.writes {
				blocks[write[1]] = fmt.Sprint("record ", i)
				w.Accepted(witness.Write{
					Disk: "d", Mount: write[0], Block: write[1], Record: blocks[write[1]],
					Started: time.Unix(int64(write[2]), 0), At: time.Unix(int64(write[3]), 0),
				})
			}
			err := w.Check(func(string) (map[int]string, error) { return blocks, nil })
			if errors.Is(err, witness.ErrTwoWriters) != test.twoWriters || errors.Is(err, witness.ErrRecordMissing) != test.lost {
				t.Errorf("got %v; want two writers: %v, a lost record: %v", err, test.twoWriters, test.lost)
			}
		})
	}
}

func TestADeletedDiskLosesItsRecords(t *testing.T) {
	w := witness.New()
	w.Accepted(witness.Write{Disk: "d", Record: "x"})
	err := w.Check(func(string) (map[int]string, error) { return nil, errors.New("gone") })
	if !errors.Is(err, witness.ErrRecordMissing) {
		t.Errorf("got %v", err)
	}
}

func TestWaitFindsTheFirstWriteFromAnotherNode(t *testing.T) {
	w := witness.New()
	go func() {
		for block, node := range []string{"a", "a", "b", "b"} {
			w.Accepted(witness.Write{Disk: "d", Node: node, Block: block, Started: time.Now()})
		}
	}()
	if got, err := w.Wait(t.Context(), witness.Query{Disk: "d", NotNode: "a"}); err != nil || got.Block != 2 {
		t.Errorf("got %+v, %v; want block 2", got, err)
	}
}
