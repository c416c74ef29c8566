package driver_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/kubernetes-csi/csi-test/v5/pkg/sanity"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"google.golang.org/grpc"

	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
)

// folders stands in for mounts, which need root.
type folders struct{}

func (folders) Mount(dir string, fill func() error) error {
	return errors.Join(os.MkdirAll(dir, 0o700), fill())
}

func (folders) Unmount(dir string) error { return os.RemoveAll(dir) }

func addMachine(t *testing.T, id driver.Identity, account *driver.Account, name string) cloud.Machine {
	t.Helper()
	m, err := account.Cloud.AddMachine(cloud.Machine{ID: id.Platform.MachineID(name, 1), Name: name, Zone: id.Platform.Zones[0]})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func serve(t *testing.T, id driver.Identity) (address string) {
	account, controller, server := driver.NewAccount("sanity"), driver.NewController(id), grpc.NewServer()
	controller.Serve(account)
	csi.RegisterIdentityServer(server, driver.Plugin{Identity: id})
	csi.RegisterControllerServer(server, controller)
	csi.RegisterNodeServer(server, driver.NewNode(id, account, addMachine(t, id, account, "a"), folders{}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }() // the suite fails if it cannot connect
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

// Packet is left out: it breaks the specification on purpose, as the real driver did.
func TestSanity(t *testing.T) {
	for _, id := range []driver.Identity{driver.EBS(), driver.PD(), driver.DigitalOcean(), driver.RBD(), driver.Unguarded()} {
		config, dir := sanity.NewTestConfig(), t.TempDir()
		config.Address, config.TargetPath, config.StagingPath = serve(t, id), filepath.Join(dir, "target"), filepath.Join(dir, "staging")
		ginkgo.Describe(id.Name, func() { t.Cleanup(sanity.GinkgoTest(&config).Finalize) })
	}
	gomega.RegisterFailHandler(ginkgo.Fail)
	ginkgo.RunSpecs(t, "CSI sanity")
}
