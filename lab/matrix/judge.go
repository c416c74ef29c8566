// Package matrix compares what stock Kubernetes does after a disruption with
// what `unmoor diagnose` said that it would do. `make matrix` runs it.
package matrix

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
)

// Sample is what diagnose said of a claim, some time after the disruption.
type Sample struct {
	After time.Duration
	// Finding is the zero value if there was none.
	Finding v1alpha1.Finding
}

// Cell is one workload under one disruption.
type Cell struct {
	Disruption, Workload string
	Started              time.Time
	// Recovered is the time to the first write on another node, or 0 if none came within Watched.
	Recovered, Watched time.Duration
	// Samples were taken before any recovery, oldest first.
	Samples []Sample
}

// Disagreement says how diagnose was wrong, or returns "" if it never was.
func (c Cell) Disagreement() string {
	if len(c.Samples) == 0 {
		return "it was never asked"
	}
	for _, s := range c.Samples {
		f := s.Finding
		switch {
		case f.Cause == "":
		case c.Recovered == 0 && f.Outlook == v1alpha1.ClearsByItself:
			return fmt.Sprintf("at %s it said that %s would clear", seconds(s.After), f.Cause)
		case c.Recovered > 0 && f.Outlook != v1alpha1.ClearsByItself:
			return fmt.Sprintf("at %s it said %s, %s", seconds(s.After), f.Cause, f.Outlook)
		case c.Recovered > 0 && c.Started.Add(c.Recovered).After(f.ClearsBy):
			return fmt.Sprintf("at %s it promised an end by %s", seconds(s.After), seconds(f.ClearsBy.Sub(c.Started)))
		}
	}
	if last := c.Samples[len(c.Samples)-1]; c.Recovered == 0 && last.Finding.Outlook != v1alpha1.NeedsAction {
		return "in the end it did not ask for action"
	}
	return ""
}

// prediction lists each thing that diagnose said, and when it first did.
func (c Cell) prediction() string {
	var seen, said []string
	for _, s := range c.Samples {
		what := fmt.Sprintf("`%s`, %s", s.Finding.Cause, s.Finding.Outlook)
		if s.Finding.Cause != "" && !slices.Contains(seen, what) {
			seen, said = append(seen, what), append(said, fmt.Sprintf("%s, from %s", what, seconds(s.After)))
		}
	}
	if len(said) == 0 {
		return "nothing stuck"
	}
	return strings.Join(said, "; ")
}

// Table prints cells as Markdown.
func Table(cells []Cell) string {
	var out strings.Builder
	out.WriteString("| Disruption | Workload | Recovers | `diagnose` said | Agrees |\n|---|---|---|---|---|\n")
	for _, c := range cells {
		recovers, agrees := seconds(c.Recovered), "yes"
		if c.Recovered == 0 {
			recovers = fmt.Sprintf("**not in %.0f min**", c.Watched.Minutes())
		}
		if why := c.Disagreement(); why != "" {
			agrees = "**no**: " + why
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s |\n", c.Disruption, c.Workload, recovers, c.prediction(), agrees)
	}
	return out.String()
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.0f s", d.Seconds()) }
