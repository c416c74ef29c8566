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
}

// backend returns the providers, stamping their answers with the given clock, such as
// live.Source.Now. With --no-provider it has none, and answers "unavailable" to everything.
func (e *environment) backend(f *providerFlags, now func() time.Time) provider.Backend {
	options := f.options
	options.Now = now
	if f.disabled {
		return provider.NewSet(options)
	}
	return e.newBackend(options)
}
