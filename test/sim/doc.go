// Package sim is a deterministic simulator. It runs the real diagnose, plan and repair
// code against a model of kubelets, Kubernetes' controllers and a provider, and checks
// the safety rule after every event. A seed gives a Schedule, and a Schedule always
// gives the same run.
//
// The model of Kubernetes forces no detach of a disk that may be mounted, and its people make no
// unsafe edits. So left alone it never has two writers, and any that appear are unmoor's doing.
package sim
