//go:build lab

package fix

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/labtest"
	"unmoor.io/unmoor/lab/scenario"
)

func killedAfterEveryStep(t *testing.T, l *labtest.Lab) {
	s := newScene(t, l, scenario.Options{})
	s.Connect()
	db, _ := s.lose((*lab.Node).PowerOff)
	const mostRuns = 10
	kills := 0
	for s.killAfterOneStep(claimOf(db)) {
		if kills++; kills == mostRuns {
			t.Fatal("it makes no progress")
		}
	}
	// The hold, the marking, the removal and the volumesInUse entry. A kill can come a step late.
	if kills < 3 {
		t.Errorf("killed only %d times", kills)
	}
	s.Must(s.WaitRunning(t.Context(), db, s.Nodes[1]))
	s.mustBeClean()
}

// killAfterOneStep reports false if the run had no step to take, and checks that it then succeeded.
func (s scene) killAfterOneStep(target string) bool {
	cmd := s.Command(s.args(target, "--yes")...)
	stderr, err := cmd.StderrPipe()
	s.Must(err)
	s.Must(cmd.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		s.t.Log(lines.Text())
		if strings.Contains(lines.Text(), "  done  ") {
			_ = cmd.Process.Kill() // it may have ended already
			_ = cmd.Wait()
			return true
		}
	}
	s.Must(cmd.Wait())
	return false
}

func twoCopiesAtOnce(t *testing.T, l *labtest.Lab) {
	s := newScene(t, l, scenario.Options{})
	s.Connect()
	db, _ := s.lose((*lab.Node).PowerOff)
	var copies [2]*exec.Cmd
	var output [2]strings.Builder
	for i := range copies {
		copies[i] = s.Command(s.args(claimOf(db), "--yes")...)
		copies[i].Stdout, copies[i].Stderr = &output[i], &output[i]
		s.Must(copies[i].Start())
	}
	for i, cmd := range copies {
		if err := cmd.Wait(); err != nil {
			t.Errorf("copy %d: %v", i, err)
		}
		t.Log(output[i].String())
	}
	if removals := strings.Count(output[0].String()+output[1].String(), "done  force-delete"); removals != 1 {
		t.Errorf("the pod was removed %d times", removals)
	}
	s.Must(s.WaitRunning(t.Context(), db, s.Nodes[1]))
	s.mustBeClean()
}
