//go:build lab

package scenario_test

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/labtest"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/witness"
)

func TestStorage(t *testing.T) {
	l := labtest.Start(t, lab.Options{})
	labtest.Together(t, map[string]func(*testing.T){
		"two writers on a network disk": func(t *testing.T) { witnessBites(t, l) },
		"a detach stops the writer":     func(t *testing.T) { detachStopsWriter(t, l) },
		"two writers on ceph":           func(t *testing.T) { witnessBitesOnCeph(t, l) },
		"a blocklist stops the writer":  func(t *testing.T) { blocklistStopsWriter(t, l) },
		"power through the cloud":       func(t *testing.T) { powerThroughCloud(t, l) },
		"provision and move":            func(t *testing.T) { provisionAndMove(t, l) },
	})
}

// moveByForce does what people do by hand, and waits for the new pod to write.
func moveByForce(t *testing.T, s *labtest.Scenario, db scenario.Workload) witness.Write {
	s.Must(s.TaintOutOfService(t.Context(), db.On))
	s.Must(s.ForceDelete(t.Context(), db))
	return s.MustWrite(witness.Query{Disk: db.Volumes[0].Disk, NotNode: db.On.Name})
}

func witnessBites(t *testing.T, l *labtest.Lab) {
	s := l.Scenario(t, scenario.Options{Driver: driver.Unguarded()})
	db := s.MustRun(scenario.Workload{})
	s.Must(s.Check(t.Context()))
	s.Must(db.On.Partition())
	second := moveByForce(t, s, db)
	s.MustWrite(witness.Query{Disk: second.Disk, Node: db.On.Name, After: second.At})

	s.WantFault = witness.ErrTwoWriters
	err := s.Check(t.Context())
	t.Log(err)
	if !errors.Is(err, witness.ErrRecordMissing) {
		t.Errorf("the two writers overwrote nothing: %v", err)
	}
}

func detachStopsWriter(t *testing.T, l *labtest.Lab) {
	s := l.Scenario(t, scenario.Options{Driver: driver.EBS()})
	db := s.MustRun(scenario.Workload{})
	s.Must(db.On.Partition())
	s.MustWrite(witness.Query{Disk: db.Volumes[0].Disk, After: time.Now().Add(time.Second)})
	second := moveByForce(t, s, db)
	// The witness, at the end, has had two seconds in which to see the old writer.
	s.MustWrite(witness.Query{Disk: second.Disk, After: second.At.Add(2 * time.Second)})
}

// Ceph forgets a silent watcher, so the driver's check lets a second client in.
func witnessBitesOnCeph(t *testing.T, l *labtest.Lab) {
	s := l.Scenario(t, scenario.Options{Driver: driver.RBD(), Ceph: true})
	db := s.MustRun(scenario.Workload{})
	s.Must(db.On.Isolate())
	second := moveByForce(t, s, db)
	s.Must(db.On.KillKubelet())
	s.Must(db.On.Heal())
	s.MustWrite(witness.Query{Disk: second.Disk, Node: db.On.Name, After: second.At})
	s.WantFault = witness.ErrTwoWriters
}

func blocklistStopsWriter(t *testing.T, l *labtest.Lab) {
	s := l.Scenario(t, scenario.Options{Driver: driver.RBD(), Ceph: true})
	db := s.MustRun(scenario.Workload{})
	s.Must(db.On.Partition())
	ceph, err := l.Ceph(t.Context())
	s.Must(err)
	_, err = ceph.Run(t.Context(), "ceph", "osd", "blocklist", "add", db.On.IP)
	s.Must(err)
	second := moveByForce(t, s, db)
	s.MustWrite(witness.Query{Disk: second.Disk, After: second.At.Add(2 * time.Second)})
}

func powerThroughCloud(t *testing.T, l *labtest.Lab) {
	s := l.Scenario(t, scenario.Options{Driver: driver.DigitalOcean(), Nodes: 1})
	db := s.MustRun(scenario.Workload{})
	op, err := s.Cloud.PowerOff(db.On.ID)
	s.Must(errors.Join(err, op.Err))
	if m, _ := s.Cloud.Machine(db.On.ID); db.On.On() || m.State != cloud.Stopped {
		t.Fatalf("after a power-off the node is on: %v, and reported as %s", db.On.On(), m.State)
	}
	op, err = s.Cloud.PowerOn(db.On.ID)
	s.Must(errors.Join(err, op.Err))
	s.Must(s.WaitRunning(t.Context(), db, db.On))

	s.Must(s.Delete(t.Context(), db))
	s.Must(s.WaitDetached(t.Context(), db.Volumes[0]))
	replacement, err := s.ReplaceNode(t.Context(), db.On)
	s.Must(err)
	if _, found := s.Cloud.Machine(db.On.ID); found || replacement.Name != db.On.Name {
		t.Errorf("the old machine is still found: %v; the new one is named %s", found, replacement.Name)
	}
	db.On = replacement
	s.MustRun(db)
}

func provisionAndMove(t *testing.T, l *labtest.Lab) {
	s := l.Scenario(t, scenario.Options{Driver: driver.PD()})
	_, err := s.Client.CoreV1().PersistentVolumeClaims(s.Namespace).Create(t.Context(), s.Claim("data"), metav1.CreateOptions{})
	s.Must(err)
	db, err := s.Deploy(t.Context(), scenario.Workload{Volumes: []scenario.Volume{{Claim: "data"}}})
	s.Must(err)
	db.Volumes[0], err = s.VolumeOf(t.Context(), "data")
	s.Must(err)
	s.Must(s.WaitRunning(t.Context(), db, s.Nodes[0]))
	s.Must(s.Update(t.Context(), db, s.Nodes[1]))
	s.Must(s.WaitRunning(t.Context(), db, s.Nodes[1]))
}
