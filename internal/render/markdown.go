package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
)

// document builds Markdown. Formats are ours; every argument is escaped.
type document struct{ strings.Builder }

func (d *document) printf(format string, texts ...string) {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = EscapeMarkdown(text)
	}
	fmt.Fprintf(d, format, args...)
}

func markdownReport(report v1alpha1.Report, o Options) string {
	var d document
	incidents := incidentsOf(report.Findings)
	d.printf("# %s\n", strings.TrimSuffix(verdict(report, incidents), "."))
	if o.Examined != "" {
		d.printf("\nunmoor looked at %s, as of %s UTC.\n", o.Examined, report.At.UTC().Format(time.DateTime))
	}
	if len(report.Missing) > 0 {
		d.printf("\n%s\n", missingSentence(report.Missing, o))
	}
	for _, note := range report.Notes {
		d.printf("\n%s\n", note)
	}
	for _, in := range incidents {
		d.incident(in, report.At)
	}
	return d.String()
}

func (d *document) incident(in incident, now time.Time) {
	f := in[0]
	d.printf("\n## %s\n\n%s\n\n", strings.TrimSuffix(string(f.Cause)+": "+f.Culprit, ": "), f.Summary+" "+prospect(in, now))
	for _, fact := range factsOf(in, now, math.MaxInt) {
		d.printf("- **%s:** %s\n", fact.label, fact.text)
	}
	if len(f.Views) > 0 {
		d.printf("\n### What each party believes\n\n")
		for _, view := range f.Views {
			d.printf("| %s ", view.Party)
		}
		d.printf("|\n" + strings.Repeat("|---", len(f.Views)) + "|\n")
		for _, view := range f.Views {
			d.printf("| %s ", view.Believes)
		}
		d.printf("|\n")
	}
	if len(f.Timeline) > 0 {
		d.printf("\n### Timeline (UTC)\n\n")
		for _, moment := range f.Timeline {
			d.printf("- "+moment.At.UTC().Format(time.DateTime)+": %s\n", moment.What)
		}
	}
	if len(f.Evidence) > 0 {
		d.printf("\n### Evidence\n\n")
		for _, evidence := range f.Evidence {
			d.printf("- %s: %s\n", evidence.Source, evidence.Fact)
		}
	}
	d.remedy(f.Remedy, in.otherCommands())
}

func (d *document) remedy(remedy v1alpha1.Remedy, otherCommands []string) {
	if remedy.Summary != "" {
		d.printf("\n### Next\n\n%s\n", remedy.Summary)
	}
	d.commands(slices.Concat(remedy.Commands, otherCommands))
	if len(remedy.Avoid) > 0 {
		d.printf("\n### Avoid\n\n")
		for _, avoid := range remedy.Avoid {
			d.printf("- %s\n", avoid)
		}
	}
}

// commands uses a fence that no command can close.
func (d *document) commands(commands []string) {
	if len(commands) == 0 {
		return
	}
	var body strings.Builder
	for _, command := range commands {
		body.WriteString(Sanitize(command) + "\n")
	}
	fence := "```"
	for strings.Contains(body.String(), fence) {
		fence += fence
	}
	fmt.Fprintf(d, "\n%ssh\n%s%s\n", fence, body.String(), fence)
}
