package render

import (
	"cmp"
	"slices"

	"unmoor.io/unmoor/api/v1alpha1"
)

// incident is the findings that share a cause and a culprit, the gravest first.
type incident []v1alpha1.Finding

// incidentsOf groups the findings, and puts the gravest and largest incidents first.
func incidentsOf(findings []v1alpha1.Finding) []incident {
	type key struct {
		cause   v1alpha1.Cause
		culprit string
	}
	var incidents []incident
	position := map[key]int{}
	for _, f := range findings {
		k := key{f.Cause, f.Culprit}
		if i, found := position[k]; found && f.Culprit != "" {
			incidents[i] = append(incidents[i], f)
			continue
		}
		position[k] = len(incidents)
		incidents = append(incidents, incident{f})
	}
	for _, in := range incidents {
		slices.SortStableFunc(in, func(a, b v1alpha1.Finding) int {
			return cmp.Or(cmp.Compare(gravityOf(b), gravityOf(a)), cmp.Compare(len(b.WaitingPods), len(a.WaitingPods)))
		})
	}
	slices.SortStableFunc(incidents, func(a, b incident) int {
		return cmp.Or(cmp.Compare(gravityOf(b[0]), gravityOf(a[0])), cmp.Compare(len(b), len(a)))
	})
	return incidents
}

// gravity is how much a finding asks of the reader.
type gravity int

const (
	remark gravity = iota
	passing
	uncertain
	stuck
)

func gravityOf(f v1alpha1.Finding) gravity {
	switch {
	case f.Cause.IsNote():
		return remark
	case f.Outlook == v1alpha1.ClearsByItself:
		return passing
	case f.Outlook == v1alpha1.NeedsAction:
		return stuck
	}
	return uncertain
}

// gather returns the distinct, non-empty values that the findings give, in order.
func (in incident) gather(values func(v1alpha1.Finding) []string) []string {
	var all []string
	seen := map[string]bool{"": true}
	for _, f := range in {
		for _, value := range values(f) {
			if !seen[value] {
				seen[value] = true
				all = append(all, value)
			}
		}
	}
	return all
}

func (in incident) claims() []string {
	return in.gather(func(f v1alpha1.Finding) []string { return []string{cmp.Or(f.Claim, f.Volume)} })
}

func (in incident) holderPods() []string {
	return in.gather(func(f v1alpha1.Finding) []string { return f.HolderPods })
}

func (in incident) holderNodes() []string {
	return in.gather(func(f v1alpha1.Finding) []string { return []string{f.HolderNode} })
}

func (in incident) waitingPods() []string {
	return in.gather(func(f v1alpha1.Finding) []string { return f.WaitingPods })
}

// otherCommands returns the commands that the first finding's remedy lacks.
func (in incident) otherCommands() []string {
	commands := func(f v1alpha1.Finding) []string { return f.Remedy.Commands }
	return in.gather(commands)[len(in[:1].gather(commands)):]
}
