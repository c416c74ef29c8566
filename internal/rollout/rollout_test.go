package rollout_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"unmoor.io/unmoor/internal/rollout"
	"unmoor.io/unmoor/internal/snapshot"
)

func rolling(surge, unavailable string) *snapshot.Strategy {
	return &snapshot.Strategy{MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.Parse(unavailable))}
}

func TestDeadlocks(t *testing.T) {
	for name, c := range map[string]struct {
		strategy *snapshot.Strategy
		replicas int32
		want     bool
	}{
		"default, 1 replica":      {nil, 1, true},
		"default, 3 replicas":     {nil, 3, true},
		"default, 4 replicas":     {nil, 4, false},
		"scaled to zero":          {nil, 0, false},
		"recreate":                {&snapshot.Strategy{Recreate: true}, 1, false},
		"99% rounds down":         {rolling("1", "99%"), 1, true},
		"100%":                    {rolling("1", "100%"), 1, false},
		"both resolve to zero":    {rolling("0", "25%"), 1, false},
		"1% surge rounds up":      {rolling("1%", "0"), 1, true},
		"extensions had defaults": {rollout.WithDefaults(nil, "extensions/v1beta1"), 1, false},
	} {
		if got := rollout.Deadlocks(c.strategy, c.replicas); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestUndoPatch(t *testing.T) {
	want := `{"spec":{"strategy":{"type":"RollingUpdate","rollingUpdate":{"maxSurge":2,"maxUnavailable":"10%"}}}}`
	if got := rollout.UndoPatch(rolling("2", "10%")); got != want {
		t.Errorf("got %s", got)
	}
}

func TestManagerOf(t *testing.T) {
	type m = map[string]string
	helm := m{"meta.helm.sh/release-name": "grafana"}
	for want, meta := range map[string]snapshot.Meta{
		"":                         {Labels: m{"app.kubernetes.io/instance": "grafana"}},
		"Helm":                     {Labels: m{"app.kubernetes.io/managed-by": "Helm"}},
		"Helm release grafana":     {Annotations: helm},
		"Helm release old":         {Labels: m{"heritage": "Tiller", "release": "old"}},
		"Flux HelmRelease graf":    {Annotations: helm, Labels: m{"helm.toolkit.fluxcd.io/name": "graf"}},
		"Flux Kustomization apps":  {Labels: m{"kustomize.toolkit.fluxcd.io/name": "apps"}},
		"Argo CD application shop": {Annotations: m{"argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shop/web"}},
	} {
		if got, found := rollout.ManagerOf(&meta); got.String() != want || found != (want != "") {
			t.Errorf("got %q, %v; want %q", got, found, want)
		}
	}
}
