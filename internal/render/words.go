package render

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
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
	switch ahead := t.Sub(now); {
	case ahead.Abs() < time.Second:
		return "just now"
	case ahead > 0:
		return "in " + span(ahead)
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

// prospect says how far the incident reaches, and its outlook.
func prospect(in incident, now time.Time) string {
	if claims := in.claims(); len(claims) > 1 {
		return fmt.Sprintf("This affects %d claims. %s", len(claims), outlook(in[0], now))
	}
	return outlook(in[0], now)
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

const labelVolume, labelDisk = "Volume", "Disk"

// fact is one labelled line about an incident.
type fact struct{ label, text string }

// factsOf names the cause and the parties, listing at most limit names of each.
func factsOf(in incident, now time.Time, limit int) []fact {
	first := in[0]
	cause := fmt.Sprintf("%s (%s)", first.Cause, first.Confidence)
	if !first.Since.IsZero() && now.Sub(first.Since) >= time.Second {
		cause += ", for " + span(now.Sub(first.Since))
	}
	facts := []fact{{"Cause", cause}}

	if claims := in.claims(); len(claims) > 1 {
		facts = append(facts, fact{"Claims", some(claims, limit)})
	} else {
		volume := fact{labelVolume, qualified(first.Volume, first.Driver)}
		if first.Volume == "" {
			volume.label = "Driver"
		}
		facts = append(facts, fact{"Claim", first.Claim}, volume)
		// An id that only repeats the volume's name is left to the full listing.
		if limit == math.MaxInt || path.Base(first.Disk) != first.Volume {
			facts = append(facts, fact{labelDisk, first.Disk})
		}
	}
	facts = append(facts, fact{"Held by", holderOf(in, limit)}, fact{"Waiting", some(in.waitingPods(), limit)})
	return slices.DeleteFunc(facts, func(f fact) bool { return f.text == "" })
}

// qualified returns "name (detail)", or whichever of them adds something.
func qualified(name, detail string) string {
	if name == "" || detail == "" || name == detail {
		return cmp.Or(name, detail)
	}
	return name + " (" + detail + ")"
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
	case len(nodes) == 1:
		if limit != math.MaxInt {
			machine = machine[strings.LastIndexByte(machine, '/')+1:]
		}
		parts = append(parts, "node "+qualified(nodes[0], machine))
	case machine != "":
		parts = append(parts, "machine "+machine)
	}
	return strings.Join(parts, " on ")
}

func missingSentence(missing []string, o Options) string {
	return "Could not read, or not fully: " + qualified(strings.Join(missing, ", "), o.WhyMissing) + "."
}
