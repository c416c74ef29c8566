// Command sim searches many seeds of the simulator, or replays one.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"unmoor.io/unmoor/test/sim"
)

func main() {
	first := flag.Uint64("first", 0, "the first seed")
	count := flag.Uint64("count", 10_000, "how many seeds to run")
	enough := flag.Int("failures", 10, "stop after this many failures")
	replay := flag.Int64("replay", -1, "print this seed's schedule and trace, shrunk if it fails")
	flag.Parse()
	// A run keeps almost nothing alive, so by default it would mostly collect garbage.
	debug.SetGCPercent(2000)

	if *replay >= 0 {
		if sim.Replay(uint64(*replay), os.Stdout) != nil {
			os.Exit(1)
		}
		return
	}
	began := time.Now()
	result := sim.Search(*first, *count, *enough, os.Stdout)
	for _, what := range slices.Sorted(maps.Keys(result.Tally)) {
		fmt.Printf("%10d  %s\n", result.Tally[what], what)
	}
	fmt.Printf("%d schedules in %s, %d failed\n", result.Ran, time.Since(began).Round(time.Second), len(result.Failed))
	if len(result.Failed) > 0 {
		fmt.Printf("To see one: make replay SEED=%d\n", result.Failed[0])
		os.Exit(1)
	}
}
