//go:build soak

package soak

import (
	"bufio"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"
)

// fixRun is a running `unmoor fix`, whose output goes to the round's log.
type fixRun struct {
	cmd   *exec.Cmd
	steps atomic.Int32
	ended chan struct{}
}

// startFix lifts the stand-down, since other lanes' nodes are dying in the same cluster.
func (r *round) startFix(args ...string) (*fixRun, error) {
	args = append([]string{"fix", "-n", r.Namespace, "--yes", "--no-capture", "--max-silent-percent=100", "--timeout=3m"}, args...)
	run := &fixRun{cmd: r.Command(args...), ended: make(chan struct{})}
	output, err := run.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	run.cmd.Stderr = run.cmd.Stdout
	if err := run.cmd.Start(); err != nil {
		return nil, err
	}
	id := run.cmd.Process.Pid
	r.log.Printf("[%d] unmoor %s", id, strings.Join(args, " "))
	go func() {
		defer close(run.ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			r.log.Printf("[%d] %s", id, lines.Text())
			if strings.Contains(lines.Text(), "  done  ") {
				run.steps.Add(1)
			}
		}
		r.log.Printf("[%d] ended: %v", id, run.cmd.Wait())
	}()
	return run, nil
}

// fix runs to the end, and returns the exit code.
func (r *round) fix(args ...string) int {
	run, err := r.startFix(args...)
	r.Must(err)
	<-run.ended
	return run.cmd.ProcessState.ExitCode()
}

func (f *fixRun) running() bool {
	select {
	case <-f.ended:
		return false
	default:
		return true
	}
}

// reach waits for the cue's moment, or for the end of a run that has fewer steps.
func (f *fixRun) reach(c cue) {
	for f.running() && int(f.steps.Load()) < c.AfterSteps {
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(c.Plus)
}
