package render

import (
	"strings"

	"unmoor.io/unmoor/api/v1alpha1"
)

const (
	columnGap = len(" | ")
	// tallestViews is the height past which columns read worse than rows.
	tallestViews = 6
)

// views sets what each party believes side by side, or in rows where that will not fit.
func (p *page) views(views []v1alpha1.View) {
	widths, height := fitColumns(views, p.width-gutter)
	if widths == nil || len(views) == 1 {
		for _, view := range views {
			p.hanging(bold, pad(strings.ToUpper(view.Party), len("attachment"))+"  ", plain, view.Believes)
		}
		return
	}
	rows := make([][]string, height+1)
	for i, view := range views {
		lines := append([]string{Sanitize(strings.ToUpper(view.Party))}, cellLines(view, widths[i])...)
		lines = append(lines, make([]string, len(rows)-len(lines))...)
		for row, cell := range lines {
			padding := strings.Repeat(" ", max(widths[i]-columns(cell), 0))
			if row == 0 {
				cell = p.paint(bold, cell)
			}
			rows[row] = append(rows[row], cell+padding)
		}
	}
	for _, cells := range rows {
		p.add(strings.Join(cells, " "+p.paint(faint, "|")+" "))
	}
}

// fitColumns returns the narrowest columns for the lowest table that fits, or nil.
func fitColumns(views []v1alpha1.View, room int) (widths []int, height int) {
	for height = 1; height <= tallestViews; height++ {
		widths = widths[:0]
		total := columnGap * (len(views) - 1)
		for _, view := range views {
			w := narrowest(view, height, room)
			widths = append(widths, w)
			total += w
		}
		if total <= room {
			return widths, height
		}
	}
	return nil, 0
}

// narrowest is the least width at which the view takes no more lines than the height.
func narrowest(view v1alpha1.View, height, room int) int {
	w := max(columns(Sanitize(view.Party)), len("not asked"))
	for _, word := range wrap(view.Believes, 0) {
		w = max(w, columns(word))
	}
	for w <= room && len(cellLines(view, w)) > height {
		w++
	}
	return w
}

// cellLines starts each statement of a view on a line of its own.
func cellLines(view v1alpha1.View, width int) []string {
	var lines []string
	for statement := range strings.SplitAfterSeq(view.Believes, "; ") {
		lines = append(lines, wrap(statement, width)...)
	}
	return lines
}
