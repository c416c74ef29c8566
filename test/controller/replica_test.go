//go:build lab

package controller

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// replica is a controller that runs on the host, as the chart's service account.
type replica struct {
	cmd   *exec.Cmd
	ended chan struct{}

	mu  sync.Mutex
	log []string
}

// start runs a replica until the test ends, or until it logs a line that has the text killAt.
func (s *scene) start(killAt string) *replica {
	s.t.Helper()
	args, err := s.release.HostArgs(s.t.Context())
	s.Must(err)
	r := &replica{cmd: s.Command(args...), ended: make(chan struct{})}
	stderr, err := r.cmd.StderrPipe()
	s.Must(err)
	s.Must(r.cmd.Start())
	go func() {
		defer close(r.ended)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if killAt != "" && strings.Contains(lines.Text(), killAt) {
				_ = r.cmd.Process.Kill() // it may have ended already
			}
			s.t.Log(lines.Text())
			r.mu.Lock()
			r.log = append(r.log, lines.Text())
			r.mu.Unlock()
		}
		_ = r.cmd.Wait() // it is always killed
	}()
	s.t.Cleanup(func() {
		r.kill()
		if r.said("forbidden") && !s.restartsAPI {
			s.t.Error("the chart does not grant all that the controller does")
		}
	})
	return r
}

// lead starts a replica, and waits until it leads.
func (s *scene) lead() *replica {
	s.t.Helper()
	r := s.start("")
	s.awaitLog(r, `"Leading"`)
	return r
}

func (s *scene) awaitLog(r *replica, text string) {
	s.t.Helper()
	s.eventually(func(context.Context) error {
		if !r.said(text) {
			return fmt.Errorf("the controller has not logged %s", text)
		}
		return nil
	})
}

func (r *replica) said(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.log, func(line string) bool { return strings.Contains(line, text) })
}

func (r *replica) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

func (r *replica) kill() {
	_ = r.cmd.Process.Kill() // it may have ended already
	<-r.ended
}
