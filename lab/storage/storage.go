// Package storage gives a lab cluster its disks. It installs drivers, and ties
// each node to a machine in a cloud account, so that a power cut shows in the
// cloud and the cloud's power-off kills the node.
package storage

import (
	"context"
	"errors"
	"fmt"
	"sync"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/sidecar"
)

// Storage is the storage of one cluster. It lasts until the cluster stops.
type Storage struct {
	Cluster *lab.Cluster

	installing sync.Mutex
	drivers    map[string]*installedDriver

	mu       sync.Mutex
	serial   int
	accounts map[string]bool
	machines map[*lab.Node]*Machine
	// expected holds, by name, the machines whose first boot is to come.
	expected map[string]*Machine
}

type installedDriver struct {
	controller *driver.Controller
	sidecars   sidecar.Config
	// stop is nil while the sidecars are stopped.
	stop func() error
}

// Install prepares a cluster. Nodes that were not added through AddMachines have no disks.
func Install(cluster *lab.Cluster) (*Storage, error) {
	s := &Storage{
		Cluster: cluster, drivers: map[string]*installedDriver{}, accounts: map[string]bool{},
		machines: map[*lab.Node]*Machine{}, expected: map[string]*Machine{},
	}
	return s, cluster.Observe(s.observe)
}

// NewAccount returns an empty account, with a number after its name if that has been used.
func (s *Storage) NewAccount(name string) *driver.Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	free := name
	for n := 2; s.accounts[free]; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	s.accounts[free] = true
	return driver.NewAccount(free)
}

// Serve makes a driver serve an account, and installs the driver if it is new to the cluster.
func (s *Storage) Serve(ctx context.Context, id driver.Identity, account *driver.Account) error {
	s.installing.Lock()
	defer s.installing.Unlock()
	d := s.drivers[id.Name]
	if d == nil {
		d = &installedDriver{controller: driver.NewController(id)}
		if err := s.install(ctx, id, d); err != nil {
			return fmt.Errorf("installing %s: %w", id.Name, err)
		}
		s.drivers[id.Name] = d
	}
	d.controller.Serve(account)
	return nil
}

func (s *Storage) install(ctx context.Context, id driver.Identity, d *installedDriver) error {
	if id.IsFlex() {
		return s.installRook(ctx)
	}
	object := &storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: id.Name}, Spec: storagev1.CSIDriverSpec{AttachRequired: new(true)}}
	if _, err := s.Cluster.Client.StorageV1().CSIDrivers().Create(ctx, object, metav1.CreateOptions{}); err != nil {
		return err
	}
	d.sidecars = sidecar.Config{Client: s.Cluster.Client, Name: id.Name, Controller: d.controller, Timeout: id.Timeout, Sweep: id.Sweep}
	d.start(s.Cluster.Context())
	return nil
}

func (d *installedDriver) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() { ended <- sidecar.Run(ctx, d.sidecars) }()
	d.stop = func() error {
		cancel()
		return <-ended
	}
}

// StopAttacher stops a CSI driver's attacher and provisioner, for every account,
// until restart is called. Their Lease goes stale.
func (s *Storage) StopAttacher(name string) (restart func(), err error) {
	s.installing.Lock()
	defer s.installing.Unlock()
	d := s.drivers[name]
	if d == nil || d.stop == nil {
		return nil, errors.New("no attacher is running for " + name)
	}
	err, d.stop = d.stop(), nil
	return sync.OnceFunc(func() {
		s.installing.Lock()
		defer s.installing.Unlock()
		d.start(s.Cluster.Context())
	}), err
}
