package render

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	defaultWidth = 100
	minWidth     = 40
	maxWidth     = 120
	// gutter is the width of the column of labels.
	gutter = 10
)

// ink is the parameter of an ANSI style.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "1;31"
	green  ink = "1;32"
	yellow ink = "1;33"
	cyan   ink = "36"
)

// page lays text out in a column of labels and a column of content. Its methods
// sanitize what they are given; only add takes a finished line.
type page struct {
	width int
	color bool
	lines []string
	// label goes before the next line, and then is used up.
	label string
}

func newPage(o Options) *page {
	p := &page{width: defaultWidth, color: o.Color}
	if o.Width > 0 {
		p.width = min(max(o.Width-1, minWidth), maxWidth)
	}
	return p
}

func (p *page) String() string { return strings.Join(p.lines, "\n") + "\n" }

func (p *page) paint(style ink, text string) string {
	if !p.color || style == plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// gap adds one blank line between parts.
func (p *page) gap() {
	if n := len(p.lines); n > 0 && p.lines[n-1] != "" {
		p.lines = append(p.lines, "")
	}
}

// section labels the next line.
func (p *page) section(style ink, label string) {
	p.label = p.paint(style, label) + strings.Repeat(" ", max(gutter-len(label), 1))
}

func (p *page) add(line string) {
	if p.label == "" {
		p.label = strings.Repeat(" ", gutter)
	}
	p.lines = append(p.lines, strings.TrimRight(p.label+line, " "))
	p.label = ""
}

// paragraph writes across both columns.
func (p *page) paragraph(style ink, text string) {
	for _, line := range wrap(text, p.width) {
		p.lines = append(p.lines, p.paint(style, line))
	}
}

func (p *page) text(style ink, text string) { p.hanging(plain, "", style, text) }

// hanging writes text that wraps to the right of its lead.
func (p *page) hanging(leadStyle ink, lead string, style ink, text string) {
	lead = Sanitize(lead)
	indent := columns(lead)
	lead = p.paint(leadStyle, lead)
	for _, line := range wrap(text, p.width-gutter-indent) {
		p.add(lead + p.paint(style, line))
		lead = strings.Repeat(" ", indent)
	}
}

// command is never wrapped, so that it can be pasted.
func (p *page) command(command string) {
	p.add("  " + p.paint(cyan, Sanitize(command)))
}

// wrap sanitizes the text and breaks it at spaces. A long word stays whole, since it may be a name to copy.
func wrap(text string, limit int) []string {
	var lines []string
	used := 0
	for _, word := range strings.Fields(Sanitize(text)) {
		n := columns(word)
		if len(lines) > 0 && used+1+n <= limit {
			lines[len(lines)-1] += " " + word
			used += 1 + n
		} else {
			lines, used = append(lines, word), n
		}
	}
	return lines
}

// columns is how much of a terminal's line the text takes.
func columns(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		case r < 0x300 || !unicode.Is(unicode.Mn, r):
			n++
		}
	}
	return n
}

func pad(text string, n int) string { return text + strings.Repeat(" ", max(n-columns(text), 0)) }

// clip cuts out the middle of a long text: a driver's error ends with its cause.
func clip(text string, limit int) string {
	runes := []rune(text)
	if len(runes)-len(runes)/6 <= limit {
		return text
	}
	head, tail := string(runes[:limit/3]), string(runes[len(runes)-limit*2/3:])
	if i := strings.LastIndexByte(head, ' '); i > 0 {
		head = head[:i]
	}
	if _, rest, found := strings.Cut(tail, " "); found {
		tail = rest
	}
	return head + " ... " + tail
}
