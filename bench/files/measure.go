//go:build unix

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// contestant is a command that takes a dump as its last argument.
type contestant struct {
	label, dump string
	command     []string
	exit        int
	// check keeps a quick wrong answer from counting.
	check func(output []byte) error

	measurements []measurement
}

// measurement covers a whole process.
type measurement struct {
	wall, cpu time.Duration
	peak      int64
}

func (c *contestant) run() error {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(c.command[0], slices.Concat(c.command[1:], []string{c.dump})...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	wall, state := time.Since(start), cmd.ProcessState
	if state == nil {
		return err
	}
	if state.ExitCode() != c.exit {
		return fmt.Errorf("%s, want %d: %s", state, c.exit, &stderr)
	}
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	c.measurements = append(c.measurements, measurement{wall, state.UserTime() + state.SystemTime(), peak})
	return c.check(stdout.Bytes())
}

// median returns the run with the middle time, and the highest peak of any run.
func (c *contestant) median() measurement {
	slices.SortFunc(c.measurements, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
	middle := c.measurements[len(c.measurements)/2]
	for _, m := range c.measurements {
		middle.peak = max(middle.peak, m.peak)
	}
	return middle
}
