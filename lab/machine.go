package lab

import (
	"embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"
)

// machineFiles are the same on every machine.
//
//go:embed machine
var machineFiles embed.FS

// diskSize is an upper bound: the disk is a tmpfs, and takes only what it holds.
const diskSize = "4g"

// install writes the machine's settings and gives it an empty disk. The disk is
// mounted in the cluster's namespace, so that it outlasts each boot's.
func (n *Node) install() error {
	if err := os.CopyFS(n.dir, machineFiles); err != nil {
		return err
	}
	user, err := n.cluster.identity(apiAddress, "system:node:"+n.Spec.Name, "system:nodes")
	if err != nil {
		return err
	}
	serving, err := n.cluster.ca.Issue(n.Spec.Name, nil, n.IP)
	if err != nil {
		return err
	}
	machineID := strings.ReplaceAll(string(uuid.NewUUID()), "-", "")
	return errors.Join(
		os.Rename(user.Kubeconfig, n.file("kubeconfig")),
		serving.Write(n.file("kubelet")),
		os.WriteFile(n.file("ca.crt"), n.cluster.ca.Cert, 0o600),
		os.WriteFile(n.file("machine-id"), []byte(machineID+"\n"), 0o600),
		n.cluster.box.Script(`mkdir "$1"; mount -t tmpfs -o "size=$2,mode=755" disk "$1"`, n.disk(), diskSize))
}

func (n *Node) file(name string) string { return filepath.Join(n.dir, "machine", name) }

func (n *Node) disk() string { return filepath.Join(n.dir, "disk") }
