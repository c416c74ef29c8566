package storage

import (
	"context"
	"errors"
	"net"
	"os"
	"path"
	"syscall"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/driver"
)

// serveCSI serves a node plugin, and its registration with the kubelet, on one
// socket inside the node until that loses power.
func serveCSI(n *lab.Node, id driver.Identity, plugin *driver.Node) error {
	socket := path.Join(lab.KubeletDir, "plugins_registry", id.Name+".sock")
	var listener *net.UnixListener
	err := n.Do(func() (err error) {
		if err := errors.Join(os.MkdirAll(path.Dir(socket), 0o750), os.RemoveAll(socket)); err != nil {
			return err
		}
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket})
		return err
	})
	if err != nil {
		return err
	}
	// Outside the node that path is the host's.
	listener.SetUnlinkOnClose(false)
	server := grpc.NewServer()
	csi.RegisterIdentityServer(server, driver.Plugin{Identity: id})
	csi.RegisterNodeServer(server, plugin)
	registration.RegisterRegistrationServer(server, registrar{name: id.Name, socket: socket})
	context.AfterFunc(n.Context(), server.Stop)
	go func() { _ = server.Serve(listener) }() // a failure shows as a driver that never registers
	return nil
}

type registrar struct {
	registration.UnimplementedRegistrationServer
	name, socket string
}

func (r registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: r.name, Endpoint: r.socket, SupportedVersions: []string{"1.0.0"}}, nil
}

func (registrar) NotifyRegistrationStatus(context.Context, *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, nil
}

// nodeHost makes real mounts inside a node.
type nodeHost struct{ node *lab.Node }

func (h nodeHost) Mount(dir string, fill func() error) error {
	return h.node.Do(func() error {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
		if err := mountEmpty(dir); err != nil {
			return err
		}
		return fill()
	})
}

func (h nodeHost) Unmount(dir string) error {
	return h.node.Do(func() error {
		err := unmount(dir)
		if err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.ENOENT) {
			return err
		}
		return os.RemoveAll(dir)
	})
}
