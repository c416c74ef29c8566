package render

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"unmoor.io/unmoor/api/v1alpha1"
)

// Count returns "1 pod" or "2 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// some lists up to limit names and counts the rest.
func some(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

func span(d time.Duration) string { return duration.HumanDuration(max(d, 0)) }

// clock gives the date only where it differs from the report's.
func clock(t, now time.Time) string {
	if t.UTC().Format(time.DateOnly) == now.UTC().Format(time.DateOnly) {
		return t.UTC().Format(time.TimeOnly)
	}
	return t.UTC().Format("Jan 02 15:04")
}

func relative(t, now time.Time) string {
	if t.Sub(now) >= time.Second {
		return "in " + span(t.Sub(now))
	}
	return span(now.Sub(t)) + " ago"
}

func badge(f v1alpha1.Finding) string {
	switch {
	case f.Cause == v1alpha1.CauseNotAVolumeProblem:
		return "NOTE"
	case gravityOf(f) <= passing:
		return "WAIT"
	}
	return "STUCK"
}

// outlook answers "should I wait, and until when?".
func outlook(f v1alpha1.Finding, now time.Time) string {
	switch {
	case f.Cause == v1alpha1.CauseNotAVolumeProblem:
		return ""
	case f.Outlook == v1alpha1.NeedsAction:
		return "It will not clear by itself."
	case f.Outlook != v1alpha1.ClearsByItself:
		return "It may or may not clear by itself."
	case f.ClearsBy.IsZero():
		return "It should clear by itself."
	case f.ClearsBy.Before(now):
		return fmt.Sprintf("It should clear by itself any moment; it was due at %s UTC.", clock(f.ClearsBy, now))
	}
	return fmt.Sprintf("It should clear by itself within %s, by %s UTC.", span(f.ClearsBy.Sub(now)), clock(f.ClearsBy, now))
}

// verdict is the one sentence for a whole report.
func verdict(report v1alpha1.Report, incidents []incident) string {
	var grave int
	for _, in := range incidents {
		if gravityOf(in[0]) > remark {
			grave++
		}
	}
	switch {
	case grave == 0 && len(report.Missing) > 0:
		return "Nothing stuck in what I could read."
	case grave == 0:
		return "Nothing is stuck on a volume."
	case grave == 1:
		return "1 incident needs attention."
	}
	return Count(grave, "incident") + " need attention."
}

// fact is one labelled line about an incident.
type fact struct{ label, text string }

// factsOf names the cause and the parties, listing at most limit names of each.
func factsOf(in incident, now time.Time, limit int) []fact {
	first := in[0]
	cause := fmt.Sprintf("%s (%s)", first.Cause, first.Confidence)
	if !first.Since.IsZero() {
		cause += ", for " + span(now.Sub(first.Since))
	}
	facts := []fact{{"Cause", cause}}

	switch claims := in.claims(); {
	case len(claims) > 1:
		facts = append(facts, fact{"Claims", fmt.Sprintf("%d affected: %s", len(claims), some(claims, limit))})
	case first.Claim != "":
		facts = append(facts, fact{"Claim", first.Claim})
		fallthrough
	default:
		if volume := volumeOf(first); volume != "" {
			facts = append(facts, fact{"Volume", volume})
		}
	}
	if holder := holderOf(in, limit); holder != "" {
		facts = append(facts, fact{"Held by", holder})
	}
	if waiting := in.waitingPods(); len(waiting) > 0 {
		facts = append(facts, fact{"Waiting", some(waiting, limit)})
	}
	return facts
}

func volumeOf(f v1alpha1.Finding) string {
	var parts []string
	if f.Volume != "" {
		parts = append(parts, f.Volume)
	}
	if f.Disk != "" && f.Disk != f.Volume {
		parts = append(parts, "disk "+f.Disk)
	}
	if f.Driver != "" {
		parts = append(parts, f.Driver)
	}
	return strings.Join(parts, ", ")
}

func holderOf(in incident, limit int) string {
	var parts []string
	if pods := in.holderPods(); len(pods) > 0 {
		parts = append(parts, some(pods, limit))
	}
	nodes, machine := in.holderNodes(), in[0].HolderMachine
	switch {
	case len(nodes) > 1:
		parts = append(parts, "nodes "+some(nodes, limit))
	case len(nodes) == 1 && machine != "" && machine != nodes[0]:
		parts = append(parts, fmt.Sprintf("node %s (%s)", nodes[0], machine))
	case len(nodes) == 1:
		parts = append(parts, "node "+nodes[0])
	case machine != "":
		parts = append(parts, "machine "+machine)
	}
	return strings.Join(parts, " on ")
}

func missingSentence(missing []string) string {
	return "Could not read, or not fully: " + strings.Join(missing, ", ") + "."
}
