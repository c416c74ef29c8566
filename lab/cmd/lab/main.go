// Command lab keeps a lab cluster running for a person to experiment with.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/incident"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "unmoor-lab", Short: "A real Kubernetes cluster on this machine, in which nodes die. It needs Linux and root.",
		SilenceUsage: true, SilenceErrors: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	socket := root.PersistentFlags().String("socket", "/run/unmoor-lab.sock", "where the lab takes commands; another path is another lab")
	// relayed commands are carried out by the daemon.
	relayed := func(use, short string, args cobra.PositionalArgs, prepare func(socket string, args []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			if err := lab.Check(); err != nil {
				return err
			}
			if prepare != nil {
				if err := prepare(*socket, args); err != nil {
					return err
				}
			}
			return send(cmd.Context(), *socket, request{Command: cmd.Name(), Args: args}, cmd.OutOrStdout())
		}}
	}
	events := strings.Join(slices.Sorted(maps.Keys(nodeEvents())), ", ")
	root.AddCommand(
		relayed("up", "Start a cluster of two nodes, and leave it running", cobra.NoArgs, startDaemon),
		relayed("stage INCIDENT", "Stage an incident, on nodes and in a namespace of its own", cobra.ExactArgs(1), nil),
		relayed("node NAME EVENT", "Do something to a node: "+events, cobra.ExactArgs(2), nil),
		relayed("status", "Print the kubeconfig, the machines and the witness's verdict", cobra.NoArgs, nil),
		relayed("down", "Remove the cluster", cobra.NoArgs, nil),
		&cobra.Command{Use: "list", Short: "List the incidents", Args: cobra.NoArgs, RunE: listIncidents},
		&cobra.Command{Use: "daemon", Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context()) }},
	)
	return root
}

func listIncidents(cmd *cobra.Command, _ []string) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, i := range incident.All() {
		_, _ = fmt.Fprintf(table, "%s\t%s\n", i.Name, i.Summary) // Flush reports a failure
	}
	return table.Flush()
}
