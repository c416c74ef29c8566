package plan

import (
	"slices"
	"time"
)

const maxHistory = 50

// Entry records a step. It is written before the step, so a run that is killed leaves no gap.
type Entry struct {
	At     time.Time `json:"at"`
	By     string    `json:"by,omitempty"`
	Action Action    `json:"action"`
	What   string    `json:"what"`
	Proof  *Proof    `json:"proof,omitempty"`
	// Unconfirmed is set until the step is known to have succeeded.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

func (r *run) openEntry(step Step) {
	entry := Entry{At: r.s.At, By: r.policy.Actor, Action: step.Action, What: step.String(), Proof: step.Proof, Unconfirmed: true}
	r.History = append(r.History[max(0, len(r.History)+1-maxHistory):], entry)
}

// closeEntry confirms the last step, or drops it if it certainly did not happen.
func (j *Journal) closeEntry(outcome Outcome) {
	last := len(j.History) - 1
	if last < 0 || outcome == Unknown {
		return
	}
	entry := j.History[last]
	if j.History = slices.Clip(j.History[:last]); outcome == Succeeded {
		entry.Unconfirmed = false
		j.History = append(j.History, entry)
	}
}
