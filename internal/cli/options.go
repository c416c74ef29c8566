package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newOptionsCommand(e *environment) *cobra.Command {
	return &cobra.Command{
		Use:               "options",
		Short:             "List the connection flags that every command takes",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags := cmd.Root().PersistentFlags()
			flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = false })
			_, err := fmt.Fprintf(e.out, "These work as they do in kubectl:\n\n%s", flags.FlagUsagesWrapped(e.renderOptions("").Width))
			return err
		},
	}
}
