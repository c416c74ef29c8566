package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// rescuer is who helps after a power cut.
type rescuer int

const (
	nobody rescuer = iota
	// The scripts add the out-of-service taint and force-delete the pod, with no proof.
	scriptAtNotReady
	scriptAtOnce
	unmoorElsewhere
	// unmoorAlongside has a replica on each node, and its leader dies with the volume's.
	unmoorAlongside
)

type contestant struct {
	id, label string
	rescuer   rescuer
	// lanes is how many pairs of nodes share its cuts.
	lanes             int
	pods, volumesEach int
	offDelay          time.Duration

	times []time.Duration
	// unfinished counts the cuts after which nothing wrote. Their time is the limit.
	unfinished int
}

func contestants() []*contestant {
	return []*contestant{
		{id: "stock", label: "Stock Kubernetes", rescuer: nobody},
		{id: "not-ready", label: "A script at NotReady, no proof", rescuer: scriptAtNotReady, lanes: 2, pods: 1, volumesEach: 1},
		{id: "floor", label: "The floor: a script told of the cut", rescuer: scriptAtOnce, lanes: 1, pods: 1, volumesEach: 1},
		{id: "unmoor", label: "unmoor", rescuer: unmoorElsewhere, lanes: 1, pods: 1, volumesEach: 1},
		{id: "volumes", label: "unmoor, 20 volumes on the node", rescuer: unmoorElsewhere, lanes: 1, pods: 4, volumesEach: 5},
		{id: "leader", label: "unmoor, its leader on the dead node", rescuer: unmoorAlongside, lanes: 2, pods: 1, volumesEach: 1},
		{id: "slow-cloud", label: "unmoor, cloud says \"off\" after 60 s", rescuer: unmoorElsewhere, lanes: 3, pods: 1, volumesEach: 1, offDelay: time.Minute},
	}
}

func (c *contestant) isUnmoor() bool {
	return c.rescuer == unmoorElsewhere || c.rescuer == unmoorAlongside
}

func (c *contestant) median() float64 {
	sorted, n := slices.Sorted(slices.Values(c.times)), len(c.times)
	return (sorted[(n-1)/2] + sorted[n/2]).Seconds() / 2
}

func (c *contestant) result() string {
	if 2*c.unfinished >= len(c.times) {
		return fmt.Sprintf("not within %.0f min", slices.Max(c.times).Minutes())
	}
	return fmt.Sprintf("%.1f s", c.median())
}

func table(field []*contestant) string {
	var b strings.Builder
	b.WriteString("| Who helps | Cuts | Median | Range |\n|---|--:|--:|--:|\n")
	for _, c := range field {
		spread := fmt.Sprintf("%.1f to %.1f s", slices.Min(c.times).Seconds(), slices.Max(c.times).Seconds())
		if c.unfinished > 0 {
			spread = fmt.Sprintf("%d never moved", c.unfinished)
		}
		fmt.Fprintf(&b, "| %s | %d | %s | %s |\n", c.label, len(c.times), c.result(), spread)
	}
	return b.String()
}

// targets compares the medians of those who ran.
func targets(field []*contestant) string {
	medians := map[string]float64{}
	for _, c := range field {
		medians[c.id] = c.median()
	}
	ratio := func(a, b float64) float64 { return a / b }
	excess := func(a, b float64) float64 { return a - b }
	var b strings.Builder
	b.WriteString("\n| Medians | Measured | At most |\n|---|--:|--:|\n")
	for _, target := range []struct {
		label, of, against string
		compare            func(a, b float64) float64
		most               float64
	}{
		{"unmoor / the script at NotReady", "unmoor", "not-ready", ratio, 0.3},
		{"Seconds above the floor", "unmoor", "floor", excess, 12},
		{"Seconds more when the leader dies", "leader", "unmoor", excess, 15},
		{"20 volumes / one", "volumes", "unmoor", ratio, 1.5},
	} {
		if of, against := medians[target.of], medians[target.against]; of > 0 && against > 0 {
			fmt.Fprintf(&b, "| %s | %.2f | %g |\n", target.label, target.compare(of, against), target.most)
		}
	}
	return b.String()
}
