package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
)

// MachineSpec describes a machine and the node that it runs.
type MachineSpec struct {
	Name string
	// Zone defaults to the platform's first.
	Zone     string
	Labels   map[string]string
	Account  *driver.Account
	Platform driver.Platform
	// Drivers run their node plugins on it. They must already serve the account.
	Drivers []driver.Identity
	// OffDelay is how long the cloud takes to notice a loss of power.
	OffDelay time.Duration
}

// Machine is a lab node that a cloud knows of.
type Machine struct {
	*lab.Node
	// Name is the Node's, and ID the machine's in its account's cloud.
	Name, ID string

	spec  MachineSpec
	model cloud.Machine
	// plugins is guarded by the node, which reports one event at a time.
	plugins []io.Closer
}

// AddMachines boots machines, and waits until their drivers have registered.
func (s *Storage) AddMachines(ctx context.Context, specs ...MachineSpec) ([]*Machine, error) {
	machines, nodes := make([]*Machine, len(specs)), make([]lab.NodeSpec, len(specs))
	for i, spec := range specs {
		m := s.expect(spec)
		labels := map[string]string{corev1.LabelTopologyRegion: spec.Platform.Region}
		maps.Copy(labels, spec.Labels)
		machines[i], nodes[i] = m, lab.NodeSpec{Name: m.Name, Zone: m.model.Zone, ProviderID: spec.Platform.ProviderID(m.model), Labels: labels}
	}
	if _, err := s.Cluster.AddNodes(ctx, nodes...); err != nil {
		return nil, err
	}
	for _, m := range machines {
		if err := lab.Wait(ctx, 3*time.Minute, func(ctx context.Context) error { return s.registered(ctx, m) }); err != nil {
			return nil, err
		}
	}
	return machines, nil
}

func (s *Storage) expect(spec MachineSpec) *Machine {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	m := &Machine{Name: spec.Name, ID: spec.Platform.MachineID(spec.Name, s.serial), spec: spec}
	m.model = cloud.Machine{
		ID: m.ID, Name: m.Name, Zone: cmp.Or(spec.Zone, spec.Platform.Zones[0]), OffDelay: spec.OffDelay,
		// A machine is older than its Node, which the lab makes first.
		Created:    time.Now(),
		OnPowerOff: func() error { return m.PowerOff() },
		OnPowerOn: func() error {
			if m.Frozen() {
				return m.Resume()
			}
			return m.PowerOn(s.Cluster.Context())
		},
	}
	s.expected[m.Name] = m
	return m
}

func (s *Storage) registered(ctx context.Context, m *Machine) error {
	csiNode, err := s.Cluster.Client.StorageV1().CSINodes().Get(ctx, m.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, id := range m.spec.Drivers {
		listed := func(d storagev1.CSINodeDriver) bool { return d.Name == id.Name && d.NodeID == id.NodeID(m.model) }
		if !id.IsFlex() && !slices.ContainsFunc(csiNode.Spec.Drivers, listed) {
			return fmt.Errorf("%s has not registered on %s", id.Name, m.Name)
		}
	}
	return nil
}

// Hibernate freezes the machine, and has the cloud report that. Resume ends it.
func (m *Machine) Hibernate() error {
	if err := m.Freeze(); err != nil {
		return err
	}
	return m.spec.Account.Cloud.SetState(m.ID, cloud.Hibernated)
}

// machineOf returns nil for a node that no cloud knows of.
func (s *Storage) machineOf(n *lab.Node) (*Machine, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.machines[n]; m != nil {
		return m, nil
	}
	m := s.expected[n.Spec.Name]
	if m == nil {
		return nil, nil
	}
	delete(s.expected, m.Name)
	m.Node, s.machines[n] = n, m
	_, err := m.spec.Account.Cloud.AddMachine(m.model)
	return m, err
}

func (s *Storage) observe(n *lab.Node, event lab.Event) error {
	m, err := s.machineOf(n)
	if m == nil || err != nil {
		return err
	}
	model := m.spec.Account.Cloud
	switch event {
	case lab.Booting:
		return errors.Join(model.SetState(m.ID, cloud.Running), s.startPlugins(m))
	case lab.Resumed:
		return model.SetState(m.ID, cloud.Running)
	case lab.PoweredOff:
		err = model.PowerLost(m.ID)
		for _, plugin := range m.plugins {
			err = errors.Join(err, plugin.Close())
		}
		m.plugins = nil
	case lab.Deleted:
		if m.spec.Platform.ListsTerminated {
			err = model.Terminate(m.ID)
		} else {
			err = model.RemoveMachine(m.ID)
		}
	}
	// A test may have removed the machine through the cloud already.
	if errors.Is(err, cloud.ErrMachineNotFound) {
		return nil
	}
	return err
}

func (s *Storage) startPlugins(m *Machine) error {
	for _, id := range m.spec.Drivers {
		plugin := driver.NewNode(id, m.spec.Account, m.model, nodeHost{m.Node})
		m.plugins = append(m.plugins, plugin)
		serve := serveCSI
		if id.IsFlex() {
			serve = s.serveFlex
		}
		if err := serve(m.Node, id, plugin); err != nil {
			return fmt.Errorf("starting %s: %w", id.Name, err)
		}
	}
	return nil
}
