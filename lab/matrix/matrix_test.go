//go:build matrix

package matrix

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/labtest"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/witness"
)

// The default outlasts all of Kubernetes' timers in a row: 50 s to NotReady,
// 5 minutes to eviction, and 6 minutes to a forced detach.
var limit = flag.Duration("limit", 13*time.Minute, "how long to wait for a recovery")

type column struct {
	title string
	scenario.Workload
}

func columns() []column {
	noSurge := &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(0)), MaxUnavailable: new(intstr.FromInt32(1))}
	deployment := func(name string, strategy appsv1.DeploymentStrategy) scenario.Workload {
		return scenario.Workload{Kind: scenario.Deployment, Name: name, Strategy: strategy}
	}
	return []column{
		{"default strategy", deployment("default", appsv1.DeploymentStrategy{})},
		{"Recreate", deployment("recreate", appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType})},
		{"maxSurge 0", deployment("no-surge", appsv1.DeploymentStrategy{RollingUpdate: noSurge})},
		{"StatefulSet", scenario.Workload{Kind: scenario.StatefulSet, Name: "set"}},
	}
}

// A row's four workloads start on one node, and the disruption sends them to the other.
type row struct {
	title, name string
	disrupt     func(*testing.T, *labtest.Scenario, []column)
	// evicted is how many Evicted pods must remain. A StatefulSet removes its own.
	evicted int
}

func rows() []row {
	kubectl := func(t *testing.T, s *labtest.Scenario, args ...string) {
		_, err := s.Cluster.Kubectl(t.Context(), append(args, "--namespace", s.Namespace)...)
		s.Must(err)
	}
	return []row{
		{title: "delete pod", name: "delete", disrupt: func(t *testing.T, s *labtest.Scenario, _ []column) {
			kubectl(t, s, "cordon", s.Nodes[0].Name)
			kubectl(t, s, "delete", "pods", "--all", "--wait=false")
		}},
		{title: "update", name: "update", disrupt: func(t *testing.T, s *labtest.Scenario, running []column) {
			for _, c := range running {
				s.Must(s.Update(t.Context(), c.Workload, s.Nodes[1]))
			}
		}},
		{title: "drain", name: "drain", disrupt: func(t *testing.T, s *labtest.Scenario, _ []column) {
			kubectl(t, s, "drain", s.Nodes[0].Name)
		}},
		{title: "NoExecute taint", name: "taint", disrupt: func(t *testing.T, s *labtest.Scenario, _ []column) {
			kubectl(t, s, "taint", "node", s.Nodes[0].Name, "maintenance:NoExecute")
		}},
		{title: "disk pressure", name: "pressure", evicted: 3, disrupt: func(_ *testing.T, s *labtest.Scenario, _ []column) {
			s.Must(s.Nodes[0].FillDisk())
		}},
		{title: "power cut", name: "power", disrupt: func(_ *testing.T, s *labtest.Scenario, _ []column) {
			s.Must(s.Nodes[0].PowerOff())
		}},
	}
}

func TestMatrix(t *testing.T) {
	l := labtest.Start(t, lab.Options{})
	l.Binary(t) // built now, so that no clock is running
	cells, tests := make([][]Cell, len(rows())), map[string]func(*testing.T){}
	for i, r := range rows() {
		tests[r.name] = func(t *testing.T) { cells[i] = r.run(t, l.Scenario(t, scenario.Options{Name: r.name})) }
	}
	labtest.Together(t, tests)
	all := slices.Concat(cells...)
	fmt.Print(Table(all))
	for _, c := range all {
		if why := c.Disagreement(); why != "" {
			t.Errorf("%s, %s: diagnose disagrees: %s", c.Disruption, c.Workload, why)
		}
	}
}

// dieOnTerm makes the writer fail when stopped. A pod that exits with 0 shows as Completed, not Evicted.
func dieOnTerm(pod *corev1.PodTemplateSpec) {
	command := pod.Spec.Containers[0].Command
	for i := range command {
		command[i] = strings.Replace(command[i], "exit 0", "exit 143", 1)
	}
}

func (r row) run(t *testing.T, s *labtest.Scenario) []Cell {
	running := columns()
	for i := range running {
		running[i].Edit = dieOnTerm
		var err error
		running[i].Workload, err = s.Deploy(t.Context(), running[i].Workload)
		s.Must(err)
	}
	for _, c := range running {
		s.Must(s.WaitRunning(t.Context(), c.Workload, c.On))
	}

	started := time.Now()
	r.disrupt(t, s, running)
	cells := r.watch(s, running, started)

	evicted := 0
	for _, c := range running {
		pods, err := s.Pods(t.Context(), c.Workload)
		s.Must(err)
		evicted += len(slices.DeleteFunc(pods, func(p corev1.Pod) bool { return p.Status.Reason != "Evicted" }))
	}
	if evicted < r.evicted {
		t.Errorf("%d Evicted pods are in place, want %d", evicted, r.evicted)
	}
	return cells
}

// watch asks diagnose until every workload has moved or time is up: often at first, then less so.
func (r row) watch(s *labtest.Scenario, running []column, started time.Time) []Cell {
	cells := make([]Cell, len(running))
	for i, c := range running {
		cells[i] = Cell{Disruption: r.title, Workload: c.title, Started: started, Watched: *limit}
	}
	for time.Since(started) < *limit && slices.ContainsFunc(cells, func(c Cell) bool { return c.Recovered == 0 }) {
		asked := time.Since(started)
		findings := s.Diagnose().Findings
		for i, c := range running {
			volume, cell := c.Volumes[0], &cells[i]
			writes := s.Witness.Writes(volume.Disk)
			if j := slices.IndexFunc(writes, func(w witness.Write) bool { return w.Node != c.On.Name }); j >= 0 {
				cell.Recovered = writes[j].At.Sub(started)
			}
			if cell.Recovered > 0 && cell.Recovered < asked {
				continue
			}
			sample := Sample{After: asked}
			if j := slices.IndexFunc(findings, func(f v1alpha1.Finding) bool { return f.Claim == s.Namespace+"/"+volume.Claim }); j >= 0 {
				sample.Finding = findings[j]
			}
			cell.Samples = append(cell.Samples, sample)
		}
		time.Sleep(min(max(asked/10, time.Second), 15*time.Second))
	}
	return cells
}
