// Package rollout knows when a rolling update cannot finish on a single-node
// volume, how to change it so that it can, and where that change belongs.
package rollout

import (
	"cmp"
	"encoding/json"

	"k8s.io/apimachinery/pkg/util/intstr"

	"unmoor.io/unmoor/internal/snapshot"
)

// Patch is the merge patch that makes a Deployment stop an old pod before it starts a new one.
const Patch = `{"spec":{"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":0,"maxUnavailable":1}}}}`

// RecreatePatch is the merge patch that makes a Deployment stop all its old pods
// first. The API server refuses Recreate unless rollingUpdate is cleared.
const RecreatePatch = `{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}`

// Bounds are a rolling update's limits, in pods.
type Bounds struct {
	Surge, Unavailable int
}

// WithDefaults fills in the bounds that the API server would for a Deployment of
// that apiVersion. The strategy may be nil.
func WithDefaults(strategy *snapshot.Strategy, apiVersion string) *snapshot.Strategy {
	filled := *cmp.Or(strategy, &snapshot.Strategy{})
	if filled.Recreate {
		return &filled
	}
	bound := intstr.FromString("25%")
	if apiVersion == "extensions/v1beta1" {
		bound = intstr.FromInt32(1)
	}
	filled.MaxSurge, filled.MaxUnavailable = cmp.Or(filled.MaxSurge, &bound), cmp.Or(filled.MaxUnavailable, &bound)
	return &filled
}

// Resolve turns the strategy into pod counts as the Deployment controller does: a
// surge rounds up, unavailability rounds down, and they are never both zero.
// Missing bounds have the defaults of apps/v1.
func Resolve(strategy *snapshot.Strategy, replicas int32) Bounds {
	strategy = WithDefaults(strategy, "apps/v1")
	if strategy.Recreate {
		return Bounds{Unavailable: int(replicas)}
	}
	// A bound that cannot be read comes back as zero; the API server refuses those.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.MaxSurge, int(replicas), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(strategy.MaxUnavailable, int(replicas), false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return Bounds{Surge: surge, Unavailable: unavailable}
}

// Deadlocks reports whether the update stops no old pod until a new one is ready,
// which never happens while the new one waits for the old one's volume.
func Deadlocks(strategy *snapshot.Strategy, replicas int32) bool {
	return replicas > 0 && Resolve(strategy, replicas).Unavailable == 0
}

// UndoPatch returns the merge patch that puts the strategy back.
func UndoPatch(strategy *snapshot.Strategy) string {
	strategy = WithDefaults(strategy, "apps/v1")
	if strategy.Recreate {
		return RecreatePatch
	}
	// Numbers and strings always marshal.
	surge, _ := json.Marshal(strategy.MaxSurge)
	unavailable, _ := json.Marshal(strategy.MaxUnavailable)
	return `{"spec":{"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":` + string(surge) +
		`,"maxUnavailable":` + string(unavailable) + `}}}}`
}
