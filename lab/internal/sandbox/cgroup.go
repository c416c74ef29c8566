package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const cgroupMount = "/sys/fs/cgroup"

// Cgroup is one control group, as a folder in each of the host's hierarchies.
type Cgroup []Hierarchy

// Hierarchy is a cgroup's folder in the hierarchy that is mounted at Mount.
type Hierarchy struct{ Mount, Dir string }

// OwnCgroup returns the group under which this process may make its own.
func OwnCgroup() (Cgroup, error) {
	if exists(filepath.Join(cgroupMount, "cgroup.controllers")) {
		// In cgroup v2 a group with processes cannot hand controllers down, so only the root will do.
		return Cgroup{{cgroupMount, cgroupMount}}, nil
	}
	text, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var group Cgroup
	for line := range strings.Lines(string(text)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		name, path, _ := strings.Cut(rest, ":")
		if name == "" {
			name = "unified"
		}
		mount := filepath.Join(cgroupMount, strings.TrimPrefix(name, "name="))
		dir := filepath.Join(mount, path)
		if !exists(dir) {
			dir = mount // a container that sees only its own part of the tree
		}
		if exists(dir) {
			group = append(group, Hierarchy{mount, dir})
		}
	}
	if len(group) == 0 {
		return nil, errors.New("no cgroup hierarchy is mounted under " + cgroupMount)
	}
	return group, nil
}

// Child names a group below g, without making it.
func (g Cgroup) Child(name string) Cgroup {
	child := make(Cgroup, len(g))
	for i, h := range g {
		child[i] = Hierarchy{h.Mount, filepath.Join(h.Dir, name)}
	}
	return child
}

// Dirs lists the group's folders.
func (g Cgroup) Dirs() []string {
	dirs := make([]string, len(g))
	for i, h := range g {
		dirs[i] = h.Dir
	}
	return dirs
}

// Make creates the group.
func (g Cgroup) Make() error {
	for _, h := range g {
		if err := os.Mkdir(h.Dir, 0o755); err != nil {
			return fmt.Errorf("making a cgroup: %w", err)
		}
		// A new v1 cpuset has no processors or memory, and admits no process until it does.
		if filepath.Base(h.Mount) != "cpuset" {
			continue
		}
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			if err := copyFile(filepath.Join(filepath.Dir(h.Dir), file), filepath.Join(h.Dir, file)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Delegate lets the groups below g use its controllers. Under cgroup v2, g must
// hold no process; under v1 there is nothing to do.
func (g Cgroup) Delegate() error {
	if g[0].Mount != cgroupMount {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(g[0].Dir, "cgroup.controllers"))
	if err != nil {
		return err
	}
	enable := "+" + strings.Join(strings.Fields(string(text)), " +")
	return os.WriteFile(filepath.Join(g[0].Dir, "cgroup.subtree_control"), []byte(enable), 0o600)
}

// Confine makes g, the root of the sandbox's cgroup namespace, the only part of
// the cgroup tree that it can see. A kubelet would otherwise watch every
// container on the host. Its processes go into the group "system" below g.
func (s *Sandbox) Confine(g Cgroup) error {
	system := g.Child("system")
	if err := system.Make(); err != nil {
		return err
	}
	var pairs []string
	for _, h := range g {
		pairs = append(pairs, h.Dir, h.Mount)
	}
	err := s.Script(`while [ $# -gt 0 ]; do
	echo 1 >"$1/system/cgroup.procs"
	mount --bind "$1" /mnt
	umount --lazy "$2"
	mount --move /mnt "$2"
	shift 2
done`, pairs...)
	if err != nil {
		return err
	}
	return g.Delegate()
}

// Confined wraps a command line so that it runs in the "system" group of a
// sandbox that was confined to g.
func (g Cgroup) Confined(argv ...string) []string {
	var script strings.Builder
	for _, h := range g {
		fmt.Fprintf(&script, "echo 0 >%s/system/cgroup.procs\n", h.Mount)
	}
	return append([]string{"/bin/sh", "-ec", script.String() + `exec "$@"`, "sh"}, argv...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o600)
}
