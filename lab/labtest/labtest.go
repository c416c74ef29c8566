// Package labtest is the harness for tests that need disks: a cluster with
// storage, scenarios under the witness, and the real unmoor program.
//
//	l := labtest.Start(t, lab.Options{})
//	t.Run("power cut", func(t *testing.T) {
//		t.Parallel()
//		s := l.Scenario(t, scenario.Options{Driver: driver.EBS()})
//		db := s.MustRun(scenario.Workload{})
//		s.Must(s.Nodes[0].PowerOff())
//		result := s.Unmoor("fix", "--yes", "-n", s.Namespace)
//		s.Must(s.WaitRunning(t.Context(), db, s.Nodes[1]))
//	})
package labtest

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/storage"
	"unmoor.io/unmoor/lab/witness"
)

// Lab is a cluster with storage.
type Lab struct {
	*lab.Cluster
	Storage *storage.Storage

	build   func() (string, error)
	deadEnd string
}

// Start starts a cluster that lasts until the test and its subtests are over.
func Start(t testing.TB, options lab.Options) *Lab {
	t.Helper()
	l := &Lab{Cluster: lab.Start(t, options), deadEnd: startDeadEnd(t)}
	l.build = sync.OnceValues(buildUnmoor)
	var err error
	if l.Storage, err = storage.Install(l.Cluster); err != nil {
		t.Fatal(err)
	}
	return l
}

// Scenario is a scenario that belongs to a test.
type Scenario struct {
	*scenario.Scenario
	// Env is what Unmoor and Command give the program. Tests may append to it.
	Env []string
	// WantFault, if set, is what the witness must have found by the end of the test.
	WantFault error

	t   testing.TB
	lab *Lab
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Scenario sets a scenario up, named after the test by default. When the test
// ends it fails if the witness saw a fault, and the scenario's nodes are removed.
func (l *Lab) Scenario(t testing.TB, options scenario.Options) *Scenario {
	t.Helper()
	if options.Name == "" {
		name := notInName.ReplaceAllString(strings.ToLower(t.Name()[strings.LastIndexByte(t.Name(), '/')+1:]), "-")
		options.Name = strings.TrimRight(strings.TrimLeft(name[:min(len(name), 30)], "-0123456789"), "-")
	}
	inner, err := scenario.New(t.Context(), l.Storage, options)
	if err != nil {
		t.Fatal(err)
	}
	return l.Adopt(t, inner)
}

// Adopt hands a scenario that was set up elsewhere to a test, as Scenario does.
func (l *Lab) Adopt(t testing.TB, inner *scenario.Scenario) *Scenario {
	t.Helper()
	s := &Scenario{Scenario: inner, t: t, lab: l, Env: l.Environ(t)}
	t.Cleanup(s.finish)
	return s
}

func (s *Scenario) finish() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if err := s.Check(ctx); !errors.Is(err, s.WantFault) {
		s.t.Errorf("the witness reports: %v; want: %v", err, s.WantFault)
	}
	if s.t.Failed() {
		objects, err := s.Cluster.Kubectl(ctx, "get", "pods,events", "--namespace", s.Namespace, "--output=wide")
		s.t.Logf("at the end (%v):\n%s\ndisks: %+v", err, objects, s.Cloud.Disks())
	}
	if err := s.Close(ctx); err != nil {
		s.t.Errorf("removing the scenario: %v", err)
	}
}

// Must ends the test if err is not nil.
func (s *Scenario) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// MustRun is Run, and ends the test on an error.
func (s *Scenario) MustRun(w scenario.Workload) scenario.Workload {
	s.t.Helper()
	w, err := s.Run(s.t.Context(), w)
	s.Must(err)
	return w
}

// MustVolume is NewVolume, and ends the test on an error.
func (s *Scenario) MustVolume(options scenario.VolumeOptions) scenario.Volume {
	s.t.Helper()
	v, err := s.NewVolume(s.t.Context(), options)
	s.Must(err)
	return v
}

// MustWrite is WaitForWrite, and ends the test on an error.
func (s *Scenario) MustWrite(q witness.Query) witness.Write {
	s.t.Helper()
	write, err := s.WaitForWrite(s.t.Context(), q)
	s.Must(err)
	return write
}
