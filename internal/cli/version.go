package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"unmoor.io/unmoor/internal/render"
)

// A release sets these with -ldflags "-X unmoor.io/unmoor/internal/cli.version=...".
var version, commit string

// build identifies this binary.
type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentBuild() build {
	b := build{Version: version, Commit: commit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		if b.Version == "" && info.Main.Version != "(devel)" {
			b.Version = info.Main.Version
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" && b.Commit == "" {
				b.Commit = setting.Value
			}
		}
	}
	if b.Version == "" {
		b.Version = "devel"
	}
	return b
}

func (b build) String() string {
	if b.Commit == "" {
		return fmt.Sprintf("unmoor %s (%s, %s)", b.Version, b.Go, b.Platform)
	}
	return fmt.Sprintf("unmoor %s (commit %s, %s, %s)", b.Version, b.Commit, b.Go, b.Platform)
}

func newVersionCommand(e *environment) *cobra.Command {
	var format render.Format
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the version and the commit",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if format.IsData() {
				return render.Data(e.out, format, currentBuild())
			}
			_, err := fmt.Fprintln(e.out, currentBuild())
			return err
		},
	}
	cmd.Flags().VarP(&format, "output", "o", "Output format: text (the default), json or yaml")
	return cmd
}
