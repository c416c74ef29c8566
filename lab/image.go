package lab

import (
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"unmoor.io/unmoor/lab/internal/image"
	"unmoor.io/unmoor/lab/tools"
)

// Busybox is an image that every node has. Its default command sleeps, and ends on SIGTERM.
const Busybox = "lab.invalid/busybox:1"

// importedDir holds, on each machine's disk, a mark for each archive that it has imported.
const importedDir = "/var/lib/imported"

// AddImage gives every node, present and future, an image of busybox plus some
// files. The map's keys are paths in the image, and its values are files on the host.
func (c *Cluster) AddImage(ctx context.Context, ref string, files map[string]string) error {
	archive, err := c.buildImage(ref, files)
	if err != nil {
		return err
	}
	return c.distribute(ctx, archive)
}

// ImportImage gives every node, present and future, the images in an OCI or
// Docker archive. There is no registry, so a pod's pull policy must not be Always.
func (c *Cluster) ImportImage(ctx context.Context, archive string) error {
	data, err := os.ReadFile(archive)
	if err != nil {
		return err
	}
	// Later nodes need it after the caller's copy has gone.
	kept := c.path("images", c.unique("image"))
	if err := os.WriteFile(kept, data, 0o600); err != nil {
		return err
	}
	return c.distribute(ctx, kept)
}

func (c *Cluster) buildImage(ref string, files map[string]string) (string, error) {
	busybox, err := tools.Find("busybox")
	if err != nil {
		return "", err
	}
	archive := c.path("images", c.unique("image"))
	if err := image.Write(archive, ref, busybox, files); err != nil {
		return "", fmt.Errorf("building image %s: %w", ref, err)
	}
	return archive, nil
}

// distribute reaches the nodes that run. The others catch up when they boot or resume.
func (c *Cluster) distribute(ctx context.Context, archive string) error {
	c.mu.Lock()
	c.images = append(c.images, archive)
	c.mu.Unlock()
	var group errgroup.Group
	for _, n := range c.Nodes() {
		group.Go(func() error {
			n.mu.Lock()
			defer n.mu.Unlock()
			if !n.On() || n.Frozen() {
				return nil
			}
			return n.boot.Load().importImage(ctx, archive)
		})
	}
	err := group.Wait()
	if err != nil {
		// A bad archive must not stop later boots.
		c.mu.Lock()
		defer c.mu.Unlock()
		c.images = slices.DeleteFunc(c.images, func(other string) bool { return other == archive })
	}
	return err
}

func (n *Node) importAll(ctx context.Context, b *boot) error {
	c := n.cluster
	busybox, err := c.busybox()
	if err != nil {
		return err
	}
	c.mu.Lock()
	archives := slices.Concat([]string{busybox}, c.images)
	c.mu.Unlock()
	for _, archive := range archives {
		if err := b.importImage(ctx, archive); err != nil {
			return err
		}
	}
	return nil
}

func (b *boot) importImage(ctx context.Context, archive string) error {
	_, err := b.box.Run(ctx, "/bin/sh", "-euc", `mark=$2/${1##*/}
[ ! -e "$mark" ] || exit 0
ctr --namespace k8s.io --connect-timeout 2m images import --snapshotter native "$1"
mkdir -p "$2"
touch "$mark"`, "sh", archive, importedDir)
	if err != nil {
		return fmt.Errorf("importing an image: %w", err)
	}
	return nil
}
