package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"unmoor.io/unmoor/lab/internal/sandbox"
)

// Every cluster uses the same addresses, in a network that has no route out.
const (
	// ControlPlaneIP is where nodes find the API server and whatever [Cluster.Expose] offers.
	ControlPlaneIP = "10.77.0.1"

	cephIP       = "10.77.0.2"
	subnetBits   = "/16"
	serviceRange = "10.96.0.0/16"
	serviceIP    = "10.96.0.1"
	apiPort      = "443" // the port of the kubernetes Service, since no kube-proxy translates it
	apiAddress   = ControlPlaneIP + ":" + apiPort
)

func (c *Cluster) nextNodeIP() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.addresses
	c.addresses++
	return fmt.Sprintf("10.77.%d.%d", 1+n/250, 1+n%250)
}

// plugIn joins a sandbox to the cluster's bridge and returns the name of the
// bridge's end of the cable. A machine keeps its hardware address across boots,
// or its neighbours' caches would lose it for a while.
func (c *Cluster) plugIn(box *sandbox.Sandbox, ip string) (string, error) {
	mac := net.HardwareAddr(append([]byte{2, 0}, net.ParseIP(ip).To4()...)).String()
	cable := c.unique("veth")
	if err := c.box.Connect(cable, box, "eth0", mac); err != nil {
		return "", err
	}
	if err := c.box.Script(`ip link set "$1" master lab up`, cable); err != nil {
		return "", err
	}
	return cable, box.Script(`ip link set lo up
ip address add "$1" dev eth0
ip link set eth0 up
ip route add default via "$2"`, ip+subnetBits, ControlPlaneIP)
}

// Expose makes a loopback port of this process reachable from nodes and pods.
// Given "127.0.0.1:80" or "http://127.0.0.1:80/path", it returns the same form
// with an address inside the cluster. A partition cuts a node off from it.
func (c *Cluster) Expose(target string) (string, error) {
	address := target
	if _, rest, isURL := strings.Cut(target, "://"); isURL {
		address, _, _ = strings.Cut(rest, "/")
	}
	if host, _, err := net.SplitHostPort(address); err != nil || !net.ParseIP(host).IsLoopback() {
		return "", errors.New("only a loopback address with a port can be exposed, not " + strconv.Quote(target))
	}
	listener, err := c.box.Listen(ControlPlaneIP + ":0")
	if err != nil {
		return "", err
	}
	go sandbox.Forward(c.ctx, listener, func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	})
	return strings.Replace(target, address, listener.Addr().String(), 1), nil
}

// Dial connects from the control plane to a numeric address inside the cluster,
// such as a pod's port on its node's IP. It fits http.Transport's DialContext.
func (c *Cluster) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	return c.box.Dial(ctx, address)
}

// misroute makes packets for a neighbour vanish, by sending them to a hardware address that nobody has.
const misroute = `ip neighbour replace "$1" dev "$2" lladdr 02:00:00:00:de:ad nud permanent`

// reroute undoes misroute.
const reroute = `ip neighbour flush to "$1" dev "$2" nud permanent`

// Partition silently drops all packets between the node and the control plane.
// Its containers keep running, and can still reach Ceph and other nodes.
func (n *Node) Partition() error {
	return n.whileOn(func(b *boot) error {
		return errors.Join(b.box.Script(misroute, ControlPlaneIP, "eth0"), n.cluster.box.Script(misroute, n.IP, "lab"))
	})
}

// Isolate silently drops all of the node's packets, Ceph's too. Its containers keep running.
func (n *Node) Isolate() error {
	return n.whileOn(func(b *boot) error {
		return n.cluster.box.Script(`ip link set "$1" nomaster`, b.cable)
	})
}

// Heal ends a Partition or an Isolate. So does a reboot.
func (n *Node) Heal() error {
	return n.whileOn(func(b *boot) error {
		return errors.Join(
			n.cluster.box.Script(`ip link set "$1" master lab`, b.cable),
			b.box.Script(reroute, ControlPlaneIP, "eth0"),
			n.cluster.box.Script(reroute, n.IP, "lab"))
	})
}
