// Package stopwatch times commands beside each other.
package stopwatch

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Runner is a command, and what it must give: a quick wrong answer does not count.
type Runner struct {
	Label   string
	Command []string
	Exit    int
	// Its output must hold Mark exactly Marks times.
	Mark  string
	Marks int

	wall, cpu []time.Duration
}

func (r *Runner) run() error {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(r.Command[0], r.Command[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	r.wall, r.cpu = append(r.wall, time.Since(start)), append(r.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	if marks := bytes.Count(stdout.Bytes(), []byte(r.Mark)); cmd.ProcessState.ExitCode() != r.Exit || marks != r.Marks {
		return fmt.Errorf("%s and %d of %q, want exit status %d and %d: %s", cmd.ProcessState, marks, r.Mark, r.Exit, r.Marks, &stderr)
	}
	return nil
}

// Median returns the middle time, or the later of the two in the middle.
func Median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// Race runs the commands in turns, which spreads the machine's other load over all
// of them, and prints their medians as a table. The first is the baseline.
func Race(runs int, runners ...*Runner) error {
	for range max(runs, 1) {
		for _, r := range runners {
			if err := r.run(); err != nil {
				return fmt.Errorf("%s: %w", r.Label, err)
			}
		}
	}
	fmt.Println("| Command | Time | CPU | Time / the first's |\n|---|--:|--:|--:|")
	for _, r := range runners {
		wall := Median(r.wall)
		fmt.Printf("| %s | %d ms | %d ms | %.2f |\n", r.Label, wall.Milliseconds(), Median(r.cpu).Milliseconds(), wall.Seconds()/Median(runners[0].wall).Seconds())
	}
	PrintLoad()
	return nil
}

// PrintLoad says how busy the machine was, where the system tells.
func PrintLoad() {
	if load, err := os.ReadFile("/proc/loadavg"); err == nil {
		fmt.Printf("\nLoad average: %s\n", strings.Join(strings.Fields(string(load))[:3], " "))
	}
}
