package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Daemon is a long-running program in a sandbox.
type Daemon struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// Daemon starts cmd inside, appending its output to the file log.
func (s *Sandbox) Daemon(log string, cmd *exec.Cmd) (*Daemon, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = out.Close() }()
	cmd.Stdout, cmd.Stderr = out, out
	if err := s.Start(cmd); err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	d := &Daemon{cmd: cmd, log: log, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Err reports how it ended
		close(d.ended)
	}()
	return d, nil
}

// Kill ends the program without warning, and waits until it is gone.
func (d *Daemon) Kill() {
	_ = d.cmd.Process.Kill() // fails only when it has already ended
	<-d.ended
}

// Err is nil while the program runs. Afterwards it quotes the end of its log.
func (d *Daemon) Err() error {
	select {
	case <-d.ended:
	default:
		return nil
	}
	text, _ := os.ReadFile(d.log) // without a log, the exit status must do
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fmt.Errorf("%s ended (%s):\n%s", strings.TrimSuffix(filepath.Base(d.log), ".log"),
		d.cmd.ProcessState, strings.Join(lines[max(0, len(lines)-10):], "\n"))
}
