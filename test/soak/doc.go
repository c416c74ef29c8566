// Package soak throws seeded random faults at a real cluster, and has the real
// `unmoor fix` repair them under the witness. `make soak-lab` runs it.
package soak
