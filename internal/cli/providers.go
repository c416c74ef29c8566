package cli

import (
	"time"

	"github.com/spf13/cobra"

	"unmoor.io/unmoor/internal/provider"
)

// providerFlags are the flags of every command that talks to providers.
type providerFlags struct {
	disabled bool
	options  provider.Options
}

func (f *providerFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.disabled, "no-provider", false, "Do not contact any cloud, storage system or power program")
	flags.DurationVar(&f.options.Timeout, "provider-timeout", provider.DefaultTimeout, "How long a provider may take to answer")
	flags.StringVar(&f.options.PowerProgram, "power-program", "", "A `program` that says whether a machine is off, and can power it off")
	ceph := &f.options.Ceph
	flags.StringVar(&ceph.Toolbox, "ceph-toolbox", "", "Run ceph and rbd in Rook's toolbox pod in this `namespace`")
	flags.StringVar(&ceph.Conf, "ceph-conf", "", "The ceph.conf `file` for ceph and rbd")
	flags.StringVar(&ceph.User, "ceph-user", "", "The Ceph user, without \"client.\"")
	flags.StringVar(&ceph.Keyring, "ceph-keyring", "", "The Ceph user's keyring `file`")
	flags.BoolVar(&ceph.NetworkFence, "ceph-network-fence", false, "Fence through csi-addons' NetworkFence even where ceph works")
	flags.StringSliceVar(&ceph.Aliases, "ceph-cluster", nil, "A clusterID, Rook namespace or monitor that volumes use for the cluster that ceph reaches")
}

// backend returns the providers, stamping their answers with the given clock, such as
// live.Source.Now. With --no-provider it has none, and answers "unavailable" to everything.
func (e *environment) backend(f *providerFlags, now func() time.Time) provider.Backend {
	options := f.options
	options.Now, options.Kubernetes = now, e.restConfig
	if f.disabled {
		return provider.NewSet(options)
	}
	return e.newBackend(options)
}
