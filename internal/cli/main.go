// Package cli is unmoor's command line. Each command has one file, and one line in root.go.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/render"
)

// The exit codes.
const (
	exitOK          = 0
	exitNeedsAction = 1
	exitFailed      = 2
)

// errNeedsAction gives exit code 1. Alone it prints nothing, since the command's
// output has said it all; an error that wraps it is printed. Any other error gives 2.
var errNeedsAction = errors.New("action is needed")

// Main runs the command line of this process and returns its exit code. The
// providers come from outside so that only the main package links the clouds' SDKs.
func Main(newBackend func(provider.Options) provider.Backend) int {
	// client-go logs errors that it also returns.
	klog.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean end; a second one ends the process.
	context.AfterFunc(ctx, stop)

	e := &environment{
		in: os.Stdin, out: os.Stdout, errOut: os.Stderr,
		kube:       genericclioptions.NewConfigFlags(true),
		newBackend: newBackend,
	}
	var args []string
	e.program, args = invocation(os.Args)
	root := newRootCommand(e)
	root.SetArgs(args)
	return e.exitCode(ctx, root.ExecuteContext(ctx))
}

// invocation tells from the executable's name how the user runs us. kubectl
// completes a plugin's arguments by running kubectl_complete-<plugin>.
func invocation(argv []string) (program string, args []string) {
	switch name := filepath.Base(argv[0]); {
	case strings.HasPrefix(name, "kubectl_complete-"):
		return "kubectl unmoor", append([]string{cobra.ShellCompRequestCmd}, argv[1:]...)
	case strings.HasPrefix(name, "kubectl-"):
		return "kubectl unmoor", argv[1:]
	}
	return "unmoor", argv[1:]
}

func (e *environment) exitCode(ctx context.Context, err error) int {
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errNeedsAction):
		if err.Error() != errNeedsAction.Error() {
			e.remark("%s", err)
		}
		return exitNeedsAction
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		e.remark("error: interrupted")
	default:
		e.remark("error: %s", strings.TrimSpace(err.Error()))
	}
	return exitFailed
}

// verdictError returns errNeedsAction unless the report holds only notes.
func verdictError(report v1alpha1.Report) error {
	for _, finding := range report.Findings {
		if !finding.Cause.IsNote() {
			return errNeedsAction
		}
	}
	return nil
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
}

// remark writes a line to stderr, where a failure to write has nowhere to be reported.
func (e *environment) remark(format string, args ...any) {
	_, _ = fmt.Fprintln(e.errOut, render.SanitizeLines(fmt.Sprintf(format, args...)))
}
