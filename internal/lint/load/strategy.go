package load

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"

	"unmoor.io/unmoor/internal/lint"
	"unmoor.io/unmoor/internal/rollout"
	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/manifest"
)

const (
	deploymentConfigPatch = `{"spec":{"strategy":{"rollingParams":{"maxSurge":0,"maxUnavailable":1}}}}`
	canaryPatch           = `{"spec":{"strategy":{"canary":{"maxSurge":0,"maxUnavailable":1}}}}`
	plainCanaryPatch      = `{"spec":{"strategy":{"blueGreen":null,"canary":{"trafficRouting":null,"steps":null,"maxSurge":0,"maxUnavailable":1}}}}`
)

// strategy is that of a Deployment, an OpenShift DeploymentConfig or an Argo Rollout.
type strategy struct {
	Type          string    `json:"type"`
	RollingUpdate bounds    `json:"rollingUpdate"`
	RollingParams bounds    `json:"rollingParams"`
	BlueGreen     *struct{} `json:"blueGreen"`
	Canary        struct {
		bounds
		TrafficRouting *struct{} `json:"trafficRouting"`
	} `json:"canary"`
}

type bounds struct {
	MaxSurge       *intstr.IntOrString `json:"maxSurge"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
}

func (s *strategy) update(of manifest.Type) *lint.Update {
	rolling := func(b bounds, patch string) *lint.Update {
		given := &snapshot.Strategy{MaxSurge: b.MaxSurge, MaxUnavailable: b.MaxUnavailable}
		return &lint.Update{Strategy: rollout.WithDefaults(given, of.APIVersion), Patch: patch}
	}
	switch {
	case of.Kind == "Deployment" && s.Type != "Recreate":
		return rolling(s.RollingUpdate, rollout.Patch)
	case of.Kind == "DeploymentConfig" && cmp.Or(s.Type, "Rolling") == "Rolling":
		return rolling(s.RollingParams, deploymentConfigPatch)
	case of.Kind != "Rollout":
		return nil
	case s.BlueGreen != nil || s.Canary.TrafficRouting != nil:
		return &lint.Update{KeepsOld: true, Patch: plainCanaryPatch}
	}
	return rolling(s.Canary.bounds, canaryPatch)
}
