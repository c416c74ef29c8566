// Package builtin lists the providers that unmoor ships with. It links every
// cloud's SDK, so only the main package imports it.
package builtin

import (
	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/provider/aws"
	"unmoor.io/unmoor/internal/provider/azure"
	"unmoor.io/unmoor/internal/provider/ceph"
	"unmoor.io/unmoor/internal/provider/digitalocean"
	"unmoor.io/unmoor/internal/provider/gce"
	"unmoor.io/unmoor/internal/provider/hetzner"
	"unmoor.io/unmoor/internal/provider/openstack"
	"unmoor.io/unmoor/internal/provider/packet"
	"unmoor.io/unmoor/internal/provider/program"
)

// New returns all providers as one backend. It does no I/O.
func New(options provider.Options) *provider.Set {
	// The first provider that serves a machine is asked first, so the user's power program goes last.
	return provider.NewSet(options,
		aws.New(),
		gce.New(),
		digitalocean.New(),
		packet.New(),
		azure.New(),
		hetzner.New(),
		openstack.New(),
		ceph.New(options),
		program.New(options),
	)
}
