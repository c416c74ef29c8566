//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"unmoor.io/unmoor/lab"
)

// BenchmarkIdle reports the share of one core that an idle node and the control plane take.
func BenchmarkIdle(b *testing.B) {
	const nodes, settle, window = 4, 10 * time.Second, 30 * time.Second
	specs := make([]lab.NodeSpec, nodes)
	for i := range specs {
		specs[i].Name = fmt.Sprint("idle-", i)
	}
	c := lab.Start(b, lab.Options{Nodes: specs})
	time.Sleep(settle)
	before := processorTime(c.Dir)
	for b.Loop() {
		time.Sleep(window)
	}
	for program, used := range processorTime(c.Dir) {
		share := 100 * float64(used-before[program]) / float64(b.Elapsed())
		if program == "kubelet" || program == "containerd" {
			share /= nodes
		}
		b.ReportMetric(share, "%core/"+program)
	}
}

// processorTime sums by program over the processes that log into the cluster's folder.
func processorTime(dir string) map[string]time.Duration {
	const tick = 10 * time.Millisecond
	used := map[string]time.Duration{}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		log, _ := os.Readlink(process + "/fd/2")
		stat, err := os.ReadFile(process + "/stat")
		if err != nil || !strings.HasPrefix(log, dir+"/") {
			continue
		}
		fields := strings.Fields(string(stat))
		user, _ := strconv.Atoi(fields[13])
		system, _ := strconv.Atoi(fields[14])
		used[strings.Trim(fields[1], "()")] += time.Duration(user+system) * tick
	}
	return used
}
