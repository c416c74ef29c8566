//go:build lab

package lab_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/lab"
)

func TestNodes(t *testing.T) {
	t.Parallel()
	c := lab.Start(t, lab.Options{Ceph: true})
	tests := map[string]func(*testing.T, subject){
		"power-cut": testPowerCut, "partition": testPartition, "isolate": testIsolate, "freeze": testFreeze,
		"kubelet": testKubeletKilled, "replace": testReplace, "disk-pressure": testDiskPressure, "pod": testPodServices,
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSubject(t, c, lab.NodeSpec{
				Name: name, Zone: "zone-a", ProviderID: "lab://" + name,
				Labels: map[string]string{"node-role.kubernetes.io/worker": "", "rack": "7"},
			}))
		})
	}
}

// record returns a function that lists the events heard so far for the subject's name.
func record(t *testing.T, s subject) func() []lab.Event {
	var mu sync.Mutex
	var events []lab.Event
	must(t, s.c.Observe(func(n *lab.Node, event lab.Event) error {
		mu.Lock()
		defer mu.Unlock()
		if n.Spec.Name == s.Spec.Name {
			events = append(events, event)
		}
		return nil
	}))
	return func() []lab.Event {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(events)
	}
}

func wantEvents(t *testing.T, got []lab.Event, want ...lab.Event) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("events are %v, want %v", got, want)
	}
}

func testPowerCut(t *testing.T, s subject) {
	events, firstBoot := record(t, s), s.BootID()
	const kept, lost = lab.KubeletDir + "/kept", "/run/lost"
	must(t, errors.Join(os.WriteFile(s.Path(kept), nil, 0o600), os.WriteFile(s.Path(lost), nil, 0o600)))

	must(t, s.PowerOff())
	must(t, s.PowerOff())
	if _, err := s.Run(t.Context(), "true"); !errors.Is(err, lab.ErrOff) {
		t.Errorf("running a program while off: %v", err)
	}
	s.silent(t, false)

	must(t, s.PowerOn(t.Context()))
	must(t, s.WaitReady(t.Context()))
	s.alive(t)
	if id := s.object(t).Status.NodeInfo.BootID; id == firstBoot {
		t.Errorf("the boot ID is still %s", id)
	}
	if _, err := os.Stat(s.Path(kept)); err != nil {
		t.Errorf("the kubelet's folder did not survive: %v", err)
	}
	if _, err := os.Stat(s.Path(lost)); err == nil {
		t.Error("/run survived")
	}
	wantEvents(t, events(), lab.Booting, lab.PoweredOff, lab.Booting)
}

// listImages asks Ceph a question from the node.
func listImages(t *testing.T, s subject, timeout time.Duration) error {
	ceph, err := s.c.Ceph(t.Context())
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	_, err = s.Run(ctx, "rbd", "--conf", ceph.Conf, "ls", ceph.Pool)
	return err
}

func testPartition(t *testing.T, s subject) {
	must(t, s.Partition())
	s.silent(t, true)
	must(t, listImages(t, s, patience))
	must(t, s.Heal())
	s.alive(t)

	must(t, s.Partition())
	must(t, s.Reboot(t.Context()))
	must(t, s.WaitReady(t.Context()))
}

func testIsolate(t *testing.T, s subject) {
	must(t, s.Isolate())
	s.silent(t, true)
	if listImages(t, s, 5*time.Second) == nil {
		t.Error("an isolated node reached Ceph")
	}
	must(t, s.Heal())
	must(t, listImages(t, s, patience))
	s.alive(t)
}

func testFreeze(t *testing.T, s subject) {
	events := record(t, s)
	s.podBecomes(t, ".status.phase", "Running")
	must(t, s.Freeze())
	s.silent(t, false)
	must(t, s.Resume())
	s.alive(t)
	s.podBecomes(t, ".status.containerStatuses[0].restartCount", "0")

	must(t, s.Freeze())
	must(t, s.PowerOff())
	wantEvents(t, events(), lab.Booting, lab.Frozen, lab.Resumed, lab.Frozen, lab.PoweredOff)
}

func testKubeletKilled(t *testing.T, s subject) {
	must(t, s.KillKubelet())
	s.silent(t, true)
	must(t, s.StartKubelet())
	s.alive(t)
	s.podBecomes(t, ".status.containerStatuses[0].restartCount", "0")
}

func testReplace(t *testing.T, s subject) {
	events, before := record(t, s), s.object(t)
	if before.Labels[corev1.LabelTopologyZone] != "zone-a" || before.Labels["rack"] != "7" || before.Spec.ProviderID != s.Spec.ProviderID {
		t.Errorf("the node has labels %v and provider ID %q", before.Labels, before.Spec.ProviderID)
	}
	if _, ok := before.Labels["node-role.kubernetes.io/worker"]; !ok {
		t.Error("the node has no role")
	}
	if _, err := s.c.AddNodes(t.Context(), s.Spec); err == nil || !strings.Contains(err.Error(), "already") {
		t.Errorf("adding a second machine of one name: %v", err)
	}

	next, err := s.Replace(t.Context(), lab.NodeSpec{ProviderID: "lab://next"})
	must(t, err)
	after := s.object(t)
	if after.UID == before.UID || after.Spec.ProviderID != "lab://next" || next.IP == s.IP ||
		after.Status.NodeInfo.MachineID == before.Status.NodeInfo.MachineID {
		t.Errorf("the replacement looks like the old machine: %+v", after)
	}
	if s.c.Node(s.Spec.Name) != next {
		t.Error("the name still finds the old machine")
	}
	if s.PowerOn(t.Context()) == nil {
		t.Error("a deleted machine booted")
	}
	wantEvents(t, events(), lab.Booting, lab.PoweredOff, lab.Deleted, lab.Booting)
}

func testDiskPressure(t *testing.T, s subject) {
	must(t, s.FillDisk())
	s.podBecomes(t, ".status.reason", "Evicted")
	must(t, s.FreeDisk(t.Context()))
	images, err := s.Run(t.Context(), "ctr", "--namespace=k8s.io", "images", "list", "--quiet")
	must(t, err)
	if !strings.Contains(images, lab.Busybox) {
		t.Errorf("the node's images are %q", images)
	}
}
