package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/uuid"

	"unmoor.io/unmoor/lab/internal/sandbox"
	"unmoor.io/unmoor/lab/tools"
)

const containerdSocket = "/run/containerd/containerd.sock"

// boot is a machine's life from one power-on to the next power cut.
type boot struct {
	id      string
	ctx     context.Context
	cancel  context.CancelFunc
	box     *sandbox.Sandbox
	cgroup  sandbox.Cgroup
	cable   string
	kubelet atomic.Pointer[sandbox.Daemon]
	frozen  atomic.Bool
}

// newBoot brings a machine up as far as a running containerd that has every image.
func (n *Node) newBoot(ctx context.Context) (*boot, error) {
	c := n.cluster
	b := &boot{id: string(uuid.NewUUID()), cgroup: c.cgroup.Child(c.unique(n.Spec.Name))}
	err := b.cgroup.Make()
	if err != nil {
		return nil, err
	}
	if b.box, err = sandbox.New(c.box, b.cgroup.Dirs()); err != nil {
		return nil, err
	}
	if err := n.prepare(ctx, b); err != nil {
		b.box.Close()
		return nil, err
	}
	b.ctx, b.cancel = context.WithCancel(c.ctx)
	return b, nil
}

func (n *Node) prepare(ctx context.Context, b *boot) (err error) {
	if err := b.box.Confine(b.cgroup); err != nil {
		return err
	}
	if b.cable, err = n.cluster.plugIn(b.box, n.IP); err != nil {
		return err
	}
	if _, err := b.box.Run(ctx, "/bin/sh", n.file("boot.sh"), n.Spec.Name, b.id); err != nil {
		return err
	}
	program, err := tools.Find("containerd")
	if err != nil {
		return err
	}
	containerd, err := n.daemon(b, program, "--config=/run/machine/containerd.toml")
	if err != nil {
		return err
	}
	err = waitFor(ctx, containerd, func(context.Context) error {
		_, err := os.Stat(b.box.Path(containerdSocket))
		return err
	})
	if err != nil {
		return err
	}
	return n.importAll(ctx, b)
}

func (n *Node) startKubelet(b *boot) error {
	program, err := tools.Kubernetes(n.cluster.options.Kubernetes, "kubelet")
	if err != nil {
		return err
	}
	kubelet, err := n.daemon(b, program, "--config=/run/machine/kubelet.yaml", "--kubeconfig=/run/machine/kubeconfig",
		"--node-ip="+n.IP, "--provider-id="+n.Spec.ProviderID, "--node-labels="+n.Spec.ownLabels().String())
	if err != nil {
		return err
	}
	b.kubelet.Store(kubelet)
	return nil
}

// ownLabels are those that a kubelet is allowed to register with.
func (s NodeSpec) ownLabels() labels.Set {
	own := labels.Set{}
	for key, value := range s.Labels {
		reserved := strings.Contains(key, "kubernetes.io/") || strings.Contains(key, "k8s.io/")
		if !reserved || key == corev1.LabelTopologyZone || key == corev1.LabelTopologyRegion {
			own[key] = value
		}
	}
	if s.Zone != "" {
		own[corev1.LabelTopologyZone] = s.Zone
	}
	return own
}

func (n *Node) daemon(b *boot, program string, flags ...string) (*sandbox.Daemon, error) {
	argv := b.cgroup.Confined(append([]string{program}, flags...)...)
	cmd := exec.Command(argv[0], argv[1:]...)
	// One processor each and rare collections keep an idle node cheap.
	cmd.Env = append(sandbox.Environ(), "GOMAXPROCS=1", "GOGC=400")
	return b.box.Daemon(n.cluster.path("logs", fmt.Sprintf("%s.%s.log", n.Spec.Name, filepath.Base(program))), cmd)
}
