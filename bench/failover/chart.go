package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

const (
	width, rowHeight = 860, 34
	left, right, top = 280, 780, 64
	tickEvery        = 10

	ink, faint, grid        = "#1f2328", "#59636e", "#e4e8ec"
	unmoorColour, rivalGrey = "#7fb5f5", "#c3cad2"
)

// draw shows each contestant's median as a bar, and each cut as a dot. It has its own background, so it reads on dark pages too.
func draw(field []*contestant) string {
	longest := 1.0
	for _, c := range field {
		if c.unfinished == 0 {
			longest = max(longest, slices.Max(c.times).Seconds())
		}
	}
	end := math.Ceil(longest/tickEvery) * tickEvery
	x := func(seconds float64) float64 { return left + min(seconds, end)/end*(right-left) }
	bottom := top + rowHeight*len(field)

	var b strings.Builder
	text := func(x float64, y int, attributes, content string) {
		fmt.Fprintf(&b, "<text x=\"%.0f\" y=\"%d\" %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="%s" role="img">
<title>Seconds from a power cut to the first write on another node</title>
<rect width="100%%" height="100%%" rx="6" fill="#fff"/>
`, width, bottom+32, ink)
	text(16, 26, `font-size="16" font-weight="bold"`, "From a power cut to the first write on another node")
	text(16, 46, `fill="`+faint+`"`, fmt.Sprintf("Bars and figures are medians, and dots are the %d cuts. Real kubelets on default timers; a simulated cloud.", len(field[0].times)))
	for tick := 0.0; tick <= end; tick += tickEvery {
		fmt.Fprintf(&b, "<path d=\"M%.1f %dV%d\" stroke=\"%s\"/>\n", x(tick), top, bottom, grid)
		text(x(tick), bottom+18, `text-anchor="middle" fill="`+faint+`"`, fmt.Sprintf("%.0f s", tick))
	}
	for row, c := range field {
		middle, colour := top+rowHeight*row+rowHeight/2, rivalGrey
		if c.isUnmoor() {
			colour = unmoorColour
		}
		text(left-10, middle+4, `text-anchor="end"`, c.label)
		fmt.Fprintf(&b, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"22\" fill=\"%s\"/>\n", left, middle-11, x(c.median())-left, colour)
		if c.unfinished > 0 {
			fmt.Fprintf(&b, "<path d=\"M%d %dl16 11l-16 11z\" fill=\"%s\"/>\n", right, middle-11, colour)
			text(right-6, middle+4, `text-anchor="end" font-weight="bold"`, c.result())
			continue
		}
		for _, took := range c.times {
			fmt.Fprintf(&b, "<circle cx=\"%.1f\" cy=\"%d\" r=\"2.5\" opacity=\".55\"/>\n", x(took.Seconds()), middle)
		}
		text(width-16, middle+4, `text-anchor="end" font-weight="bold"`, c.result())
	}
	return b.String() + "</svg>\n"
}
