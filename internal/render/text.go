package render

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
)

const (
	minScreen = 24
	maxScreen = 40
	// maxInFull and maxInBrief bound the incidents shown without -o wide.
	maxInFull  = 3
	maxInBrief = 20
)

// detail is how much of an incident is shown. The verdict, the views, the
// commands and the warnings are always shown whole.
type detail struct {
	names, moments, evidence, runes int
	// tight leaves out blank lines and the volume's ids.
	tight bool
}

func everything() detail {
	return detail{names: math.MaxInt, moments: math.MaxInt, evidence: math.MaxInt, runes: math.MaxInt}
}

// levels are tried in turn until an incident fits the screen.
func levels() []detail {
	return []detail{
		{names: 4, moments: 6, evidence: 4, runes: 400},
		{names: 3, moments: 5, evidence: 3, runes: 300},
		{names: 3, moments: 4, evidence: 2, runes: 240},
		{names: 2, moments: 3, evidence: 1, runes: 200},
		{names: 2, moments: 3, evidence: 1, runes: 200, tight: true},
		{names: 1, moments: 1, evidence: 1, runes: 120, tight: true},
	}
}

var attachmentName = regexp.MustCompile(`\b(csi-[0-9a-f]{8})[0-9a-f]{56}\b`)

// source shortens an attachment's name, which would fill a line.
func (d detail) source(name string) string {
	if d == everything() {
		return name
	}
	return attachmentName.ReplaceAllString(name, "$1...")
}

func textReport(report v1alpha1.Report, o Options) string {
	p := newPage(o)
	incidents := incidentsOf(report.Findings)
	alarming := len(incidents) > 0 && gravityOf(incidents[0][0]) > remark
	if len(incidents) != 1 || !alarming && len(report.Missing) > 0 {
		style := bold
		if !alarming && len(report.Missing) == 0 {
			style = green
		}
		p.paragraph(style, verdict(report, incidents))
	}

	foot := footer(report, incidents, o)
	screen := maxScreen
	if o.Height > 0 {
		screen = min(max(o.Height-1, minScreen), maxScreen)
	}
	for i, in := range incidents {
		p.gap()
		switch {
		case o.Format == Wide:
			p.incident(in, report.At, everything())
		case i == 0 || i < maxInFull && gravityOf(in[0]) > remark:
			p.lines = append(p.lines, fitted(in, report.At, screen-len(foot)-1, o)...)
		case i < maxInBrief:
			p.brief(in)
		}
	}
	if len(incidents) > 0 {
		p.gap()
	}
	p.lines = append(p.lines, foot...)
	return p.String()
}

// fitted shows as much of the incident as fits in the lines.
func fitted(in incident, now time.Time, lines int, o Options) []string {
	var p *page
	for _, d := range levels() {
		p = newPage(o)
		p.incident(in, now, d)
		if d.tight {
			p.lines = slices.DeleteFunc(p.lines, func(line string) bool { return line == "" })
		}
		if len(p.lines) <= lines {
			break
		}
	}
	return p.lines
}

func footer(report v1alpha1.Report, incidents []incident, o Options) []string {
	p := newPage(o)
	for _, note := range report.Notes {
		p.paragraph(yellow, note)
	}
	if len(report.Missing) > 0 {
		p.paragraph(yellow, missingSentence(report.Missing, o))
	}
	if o.Format != Wide && len(incidents) > maxInBrief {
		p.paragraph(bold, Count(len(incidents)-maxInBrief, "more incident")+" not shown.")
	}
	closing := ""
	if o.Examined != "" {
		closing = "Looked at " + o.Examined
		if !report.At.IsZero() {
			closing += ", as of " + report.At.UTC().Format(time.DateTime) + " UTC"
		}
		closing += "."
	}
	p.paragraph(faint, closing)
	if len(incidents) > 0 {
		more := fmt.Sprintf("More: %s explain %s", o.program(), incidents[0][0].Cause)
		if o.Format != Wide {
			more += ", or -o wide for every detail"
		}
		p.paragraph(faint, more+".")
	}
	return p.lines
}

func (p *page) headline(f v1alpha1.Finding) {
	style := red
	if gravityOf(f) <= passing {
		style = yellow
	}
	p.section(style, badge(f))
	p.text(bold, f.Summary)
}

func (p *page) brief(in incident) {
	p.headline(in[0])
	about := in.claims()
	if len(about) == 0 {
		about = in.waitingPods()
	}
	p.text(faint, fmt.Sprintf("%s (%s): %s", in[0].Cause, in[0].Confidence, some(about, 2)))
}

func (p *page) incident(in incident, now time.Time, d detail) {
	f := in[0]
	p.headline(f)
	p.text(plain, prospect(in, now))

	p.gap()
	for _, fact := range factsOf(in, now, d.names) {
		if !d.tight || fact.label != labelVolume && fact.label != labelDisk {
			p.section(faint, fact.label)
			p.text(plain, fact.text)
		}
	}
	if len(f.Views) > 0 {
		p.gap()
		p.section(faint, "Views")
		if claims := in.claims(); len(claims) > 1 {
			p.text(faint, "of "+claims[0])
		}
		p.views(f.Views)
	}

	p.gap()
	p.timeline(keyMoments(f, d.moments), now, d)
	for i, evidence := range f.Evidence[:min(len(f.Evidence), d.evidence)] {
		if i == 0 {
			p.section(faint, "Evidence")
		}
		p.hanging(plain, "- ", plain, d.source(evidence.Source)+": "+clip(evidence.Fact, d.runes))
	}

	p.gap()
	p.remedy(f.Remedy, in.otherCommands(), d)
}

// keyMoments returns the latest moments, but keeps the one at which the trouble began.
func keyMoments(f v1alpha1.Finding, limit int) []v1alpha1.Moment {
	cut := max(len(f.Timeline)-limit, 0)
	began := slices.IndexFunc(f.Timeline, func(m v1alpha1.Moment) bool { return m.At.Sub(f.Since).Abs() < time.Second })
	if began < 0 || began >= cut {
		return f.Timeline[cut:]
	}
	return slices.Concat(f.Timeline[began:began+1], f.Timeline[cut+1:])
}

func (p *page) timeline(moments []v1alpha1.Moment, now time.Time, d detail) {
	var clockWidth, agoWidth int
	for _, m := range moments {
		clockWidth, agoWidth = max(clockWidth, len(clock(m.At, now))), max(agoWidth, len(relative(m.At, now)))
	}
	for i, m := range moments {
		if i == 0 {
			p.section(faint, "Timeline")
		}
		lead := fmt.Sprintf("%*s  %*s  ", clockWidth, clock(m.At, now), agoWidth, relative(m.At, now))
		p.hanging(faint, lead, plain, clip(m.What, d.runes))
	}
}

func (p *page) remedy(remedy v1alpha1.Remedy, otherCommands []string, d detail) {
	if remedy.Summary != "" || len(remedy.Commands) > 0 {
		p.section(green, "Next")
	}
	p.text(plain, remedy.Summary)
	for _, command := range remedy.Commands {
		p.command(command)
	}
	switch {
	case len(otherCommands) > d.names:
		p.text(faint, "For the others, -o wide has "+Count(len(otherCommands), "more command")+".")
	case len(otherCommands) > 0:
		p.text(plain, "For the others:")
		for _, command := range otherCommands {
			p.command(command)
		}
	}
	for i, avoid := range remedy.Avoid {
		if i == 0 {
			p.section(red, "Avoid")
		}
		p.hanging(plain, "- ", plain, avoid)
	}
}
