package lab

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"unmoor.io/unmoor/lab/internal/sandbox"
)

// KubeletDir is the kubelet's folder inside a node. It survives a reboot; the mounts below it do not.
const KubeletDir = "/var/lib/kubelet"

// ErrOff is returned for work that needs a running machine.
var ErrOff = sandbox.ErrClosed

// NodeSpec describes a node. Only the name is required.
type NodeSpec struct {
	Name       string
	Zone       string
	ProviderID string
	Labels     map[string]string
}

// Named returns the specs of plain nodes.
func Named(names ...string) []NodeSpec {
	specs := make([]NodeSpec, len(names))
	for i, name := range names {
		specs[i].Name = name
	}
	return specs
}

// Node is one machine. A replacement under the same name is another Node.
type Node struct {
	Spec NodeSpec
	// IP is the machine's only address, and is never given to another.
	IP string

	cluster *Cluster
	dir     string // its settings, and its disk
	boot    atomic.Pointer[boot]

	mu      sync.Mutex // held through each event
	deleted bool
}

// AddNodes boots new machines in parallel, and waits until they can take pods.
func (c *Cluster) AddNodes(ctx context.Context, specs ...NodeSpec) ([]*Node, error) {
	nodes := make([]*Node, len(specs))
	for i, spec := range specs {
		var err error
		if nodes[i], err = c.newNode(spec); err != nil {
			return nil, err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, n := range nodes {
		group.Go(func() error {
			if err := n.register(ctx); err != nil {
				return err
			}
			if err := n.PowerOn(ctx); err != nil {
				return err
			}
			return n.WaitReady(ctx)
		})
	}
	return nodes, group.Wait()
}

func (c *Cluster) newNode(spec NodeSpec) (*Node, error) {
	if problems := validation.IsDNS1123Subdomain(spec.Name); len(problems) > 0 {
		return nil, fmt.Errorf("node name %q: %s", spec.Name, strings.Join(problems, "; "))
	}
	n := &Node{Spec: spec, IP: c.nextNodeIP(), cluster: c, dir: c.path("machines", c.unique(spec.Name))}
	if err := n.install(); err != nil {
		return nil, fmt.Errorf("installing %s: %w", spec.Name, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(c.nodes, func(other *Node) bool { return other.Spec.Name == spec.Name }) {
		return nil, fmt.Errorf("there is already a machine named %s", spec.Name)
	}
	c.nodes = append(c.nodes, n)
	return n, nil
}

// register makes the Node object, unless an earlier machine left one. A kubelet
// could not give itself every label, and would have no Lease for its first ten seconds.
func (n *Node) register(ctx context.Context) error {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: n.Spec.Name, Labels: labels.Merge(n.Spec.Labels, n.Spec.ownLabels()),
			Annotations: map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
		},
		Spec: corev1.NodeSpec{ProviderID: n.Spec.ProviderID},
		// Until it has reported its own, the kubelet admits the pods of a replaced machine by this.
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}},
	}
	_, err := n.cluster.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Nodes lists the machines that have not been deleted, oldest first.
func (c *Cluster) Nodes() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes)
}

// Node returns the machine that now has a name, or nil.
func (c *Cluster) Node(name string) *Node {
	for _, n := range c.Nodes() {
		if n.Spec.Name == name {
			return n
		}
	}
	return nil
}

// WaitReady waits until Kubernetes shows this boot of the machine as Ready, and has stopped tainting it as unready.
func (n *Node) WaitReady(ctx context.Context) error {
	b := n.boot.Load()
	if b == nil || b.kubelet.Load() == nil {
		return fmt.Errorf("%s has no running kubelet", n.Spec.Name)
	}
	return waitFor(ctx, b.kubelet.Load(), func(ctx context.Context) error {
		node, err := n.cluster.Client.CoreV1().Nodes().Get(ctx, n.Spec.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
		})
		if !ready || node.Status.NodeInfo.BootID != b.id || tainted && !n.cluster.options.NoControllerManager {
			return fmt.Errorf("node %s is not ready", n.Spec.Name)
		}
		_, err = n.cluster.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, n.Spec.Name, metav1.GetOptions{})
		return err
	})
}

// On reports whether the machine has power. A frozen machine does.
func (n *Node) On() bool { return n.boot.Load() != nil }

// BootID returns the id of the current boot, or "" while the machine is off.
func (n *Node) BootID() string {
	if b := n.boot.Load(); b != nil {
		return b.id
	}
	return ""
}

// Context ends when the current boot does.
func (n *Node) Context() context.Context {
	if b := n.boot.Load(); b != nil {
		return b.ctx
	}
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return ended
}

// Path returns where the host can reach a path inside the node, until the next
// power cut. While the machine is off, it returns a path that does not exist.
func (n *Node) Path(path string) string {
	if b := n.boot.Load(); b != nil {
		return b.box.Path(path)
	}
	return "/proc/0/root" + path
}

// Do runs fn on a thread inside the node's namespaces. Files, sockets and
// mounts that fn makes belong to the node; goroutines that it starts do not.
func (n *Node) Do(fn func() error) error {
	b := n.boot.Load()
	if b == nil {
		return ErrOff
	}
	return b.box.Do(fn)
}

// Start starts a host program inside the node, where it freezes and dies with
// the machine. The caller must Wait for it at once: a power cut is not over
// until every process has been collected.
func (n *Node) Start(cmd *exec.Cmd) error {
	b := n.boot.Load()
	if b == nil {
		return ErrOff
	}
	return b.box.Start(cmd)
}

// Run runs a host program inside the node and returns its standard output.
func (n *Node) Run(ctx context.Context, program string, args ...string) (string, error) {
	b := n.boot.Load()
	if b == nil {
		return "", ErrOff
	}
	return b.box.Run(ctx, program, args...)
}
