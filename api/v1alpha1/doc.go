// Package v1alpha1 holds unmoor's public types: the Report that commands print
// and the Recovery that the controller stores.
//
// +groupName=unmoor.io
package v1alpha1

// Group, Version and APIVersion name the API that these types belong to.
const (
	Group      = "unmoor.io"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version
)
