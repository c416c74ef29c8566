package controller

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/controller/record"
	"unmoor.io/unmoor/internal/plan"
)

// Mode is how far the controller goes by itself.
type Mode string

// The modes, from the most cautious.
const (
	Observe Mode = "observe"
	Approve Mode = "approve"
	Auto    Mode = "auto"
)

func (m Mode) boldness() int { return slices.Index([]Mode{Observe, Approve, Auto}, m) }

func bolder(a, b Mode) int { return a.boldness() - b.boldness() }

// Settings are the user's choices.
type Settings struct {
	// Namespace holds the leader's Lease, and carries the pause switch.
	Namespace string
	// Mode applies to every cause that Causes does not name.
	Mode   Mode
	Causes map[v1alpha1.Cause]Mode
	// What the selectors leave out is ignored.
	Namespaces, Pods, Nodes labels.Selector

	Fence, PowerOff bool
	FenceDelay      time.Duration

	// ExpectNewNode frees a dead node's volumes even if no present node can take their pods.
	ExpectNewNode bool

	MaxConcurrent    int
	MaxSilentPercent int
	CoolDown         time.Duration
	Timeout          time.Duration
	SweepInterval    time.Duration
	Retention        record.Retention

	// An empty address serves nothing.
	MetricsAddress, HealthAddress string
}

// Defaults returns the settings of a controller that only observes.
func Defaults() Settings {
	return Settings{
		Mode: Observe, Namespaces: labels.Everything(), Pods: labels.Everything(), Nodes: labels.Everything(),
		FenceDelay: time.Minute, MaxConcurrent: 5, MaxSilentPercent: plan.DefaultMaxSilentPercent,
		CoolDown: 10 * time.Minute, Timeout: 5 * time.Minute, SweepInterval: time.Hour,
		Retention:      record.Retention{Count: 100, Age: 30 * 24 * time.Hour},
		MetricsAddress: ":8080", HealthAddress: ":8081",
	}
}

// Repairable lists the causes that a mode can be set for.
func Repairable() []v1alpha1.Cause {
	return slices.DeleteFunc(v1alpha1.Causes(), func(c v1alpha1.Cause) bool { return !plan.Repairs(c) })
}

// Validate names the first setting that makes no sense, by its flag.
func (s Settings) Validate() error {
	for _, mode := range append(slices.Collect(maps.Values(s.Causes)), s.Mode) {
		if mode.boldness() < 0 {
			return fmt.Errorf("there is no mode %q: use observe, approve or auto", mode)
		}
	}
	for cause := range s.Causes {
		if !plan.Repairs(cause) {
			return fmt.Errorf("--cause: unmoor has no repair for %q; it has one for %s", cause, strings.Trim(fmt.Sprint(Repairable()), "[]"))
		}
	}
	switch {
	case s.MaxConcurrent < 1:
		return errors.New("--max-concurrent must be at least 1")
	case s.MaxSilentPercent < 1 || s.MaxSilentPercent > 100:
		return errors.New("--max-silent-percent must be from 1 to 100")
	case s.Timeout <= 0:
		return errors.New("--timeout must be positive")
	case s.Retention.Count < 1 || s.Retention.Age <= 0:
		return errors.New("--keep and --keep-for must be positive")
	case s.FenceDelay < 0 || s.CoolDown < 0 || s.SweepInterval < 0:
		return errors.New("--fence-delay, --cool-down and --sweep-interval cannot be negative")
	}
	return nil
}

func (s Settings) modeOf(cause v1alpha1.Cause) Mode {
	if mode, set := s.Causes[cause]; set {
		return mode
	}
	return s.Mode
}

// writesJournals reports whether the chart grants what lifting a hold needs.
func (s Settings) writesJournals() bool {
	return slices.ContainsFunc(Repairable(), func(c v1alpha1.Cause) bool { return c != v1alpha1.CauseRolloutDeadlock && s.modeOf(c) != Observe })
}
