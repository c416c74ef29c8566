package diagnose

import (
	"cmp"
	"slices"
	"strings"
)

// nearNames returns the few names that look most like the one asked for.
func nearNames(asked string, names []string) []string {
	const most = 3
	type scored struct {
		name     string
		distance int
	}
	var near []scored
	for _, full := range sortedSet(names) {
		name := lastWord(full)
		allowed := max(2, len(asked)/3)
		if strings.Contains(name, asked) || strings.HasPrefix(asked, name) {
			near = append(near, scored{full, min(editDistance(asked, name), allowed)})
		} else if len(name)-len(asked) <= allowed && len(asked)-len(name) <= allowed {
			if distance := editDistance(asked, name); distance <= allowed {
				near = append(near, scored{full, distance})
			}
		}
	}
	slices.SortStableFunc(near, func(a, b scored) int { return cmp.Compare(a.distance, b.distance) })
	var best []string
	for _, s := range near[:min(most, len(near))] {
		best = append(best, s.name)
	}
	return best
}

// wordDistance compares dotted names whatever the order of their words, since
// drivers have been renamed by reversing it.
func wordDistance(a, b string) int {
	sorted := func(name string) string { return strings.Join(sortedSet(strings.Split(name, ".")), ".") }
	return min(editDistance(a, b), editDistance(sorted(a), sorted(b)))
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
