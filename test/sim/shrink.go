package sim

import "slices"

// Shrink returns the simplest schedule it can find that still fails.
func Shrink(s Schedule, fails func(Schedule) bool) Schedule {
	for {
		candidates := simpler(s)
		i := slices.IndexFunc(candidates, fails)
		if i < 0 {
			return s
		}
		s = candidates[i]
	}
}

func simpler(s Schedule) []Schedule {
	var candidates []Schedule
	with := func(change func(*Schedule)) {
		c := s
		c.Faults, c.Runs = slices.Clone(s.Faults), slices.Clone(s.Runs)
		change(&c)
		candidates = append(candidates, c)
	}
	for i, f := range s.Faults {
		with(func(c *Schedule) { c.Faults = slices.Delete(c.Faults, i, i+1) })
		if f.Stall > 0 {
			with(func(c *Schedule) { c.Faults[i].Stall = 0 })
		}
	}
	for i := range s.Runs {
		with(func(c *Schedule) { c.Runs = slices.Delete(c.Runs, i, i+1) })
	}
	for feature := Features(1); feature < endOfFeatures; feature <<= 1 {
		if s.Features.has(feature) {
			with(func(c *Schedule) { c.Features &^= feature })
		}
	}
	return candidates
}
