//go:build lab && linux

package lab_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"unmoor.io/unmoor/lab"
)

// ownerVariable makes the test binary play the owner of a cluster.
const ownerVariable = "LAB_TEST_OWNER"

func TestNothingOutlivesTheOwner(t *testing.T) {
	if os.Getenv(ownerVariable) != "" {
		own(t)
		return
	}
	t.Parallel()
	for name, end := range map[string]func(pid int, stdin io.Closer) error{
		"Stop":    func(_ int, stdin io.Closer) error { return stdin.Close() },
		"Ctrl-C":  func(pid int, _ io.Closer) error { return syscall.Kill(-pid, syscall.SIGINT) },
		"SIGKILL": func(pid int, _ io.Closer) error { return syscall.Kill(pid, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testLeftovers(t, end)
		})
	}
}

// own runs a cluster whose node is frozen, the hardest kind to be rid of, until its input closes.
func own(t *testing.T) {
	c := lab.Start(t, lab.APIOnly())
	must(t, newSubject(t, c, lab.NodeSpec{Name: "frozen"}).Freeze())
	fmt.Println(c.Dir)
	_, err := io.Copy(io.Discard, os.Stdin)
	must(t, err)
}

func testLeftovers(t *testing.T, end func(pid int, stdin io.Closer) error) {
	settings := kernelSettings(t)
	owner := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestNothingOutlivesTheOwner$")
	owner.Env, owner.SysProcAttr = append(os.Environ(), ownerVariable+"=1"), &syscall.SysProcAttr{Setpgid: true}
	stdin, err := owner.StdinPipe()
	must(t, err)
	stdout, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	output := bufio.NewReader(stdout)
	line, _ := output.ReadString('\n')
	dir := strings.TrimSpace(line)
	if !filepath.IsAbs(dir) {
		rest, _ := io.ReadAll(output)
		t.Fatalf("the owner failed: %s%s", line, rest)
	}

	running := strings.Join(traces(dir), "\n")
	for _, want := range []string{"folder", "cgroup", "process kube-apiserver", "process kubelet", "process containerd-shim"} {
		if !strings.Contains(running, want) {
			t.Errorf("the search finds no %s while the cluster runs:\n%s", want, running)
		}
	}
	if strings.Contains(running, "mount") {
		t.Errorf("the host sees the cluster's mounts:\n%s", running)
	}
	if now := kernelSettings(t); now != settings {
		t.Errorf("kernel settings changed from %q to %q", settings, now)
	}

	must(t, end(owner.Process.Pid, stdin))
	_ = owner.Wait() // it may have been killed
	lab.Eventually(t, patience, func(context.Context) error {
		if left := traces(dir); len(left) > 0 {
			return fmt.Errorf("left behind: %q", left)
		}
		return nil
	})
}

// traces lists what exists of the cluster with the given folder. No namespace
// is bound to a file, so none lasts beyond its processes.
func traces(dir string) (found []string) {
	id := filepath.Base(dir)
	mentions := func(file string) bool {
		text, _ := os.ReadFile(file) // a process may have just ended
		return strings.Contains(string(text), id)
	}
	if _, err := os.Stat(dir); err == nil {
		found = append(found, "folder")
	}
	if mentions("/proc/self/mountinfo") {
		found = append(found, "mount")
	}
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || !strings.HasPrefix(entry.Name(), "unmoor-lab-") {
			return nil
		}
		if entry.Name() == id {
			found = append(found, "cgroup "+path)
		}
		return fs.SkipDir
	})
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if mentions(process+"/cmdline") || mentions(process+"/cgroup") || mountsUnder(process, dir) {
			name, _ := os.ReadFile(process + "/comm")
			found = append(found, "process "+strings.TrimSpace(string(name)))
		}
	}
	return found
}

func mountsUnder(process, dir string) bool {
	mounts, _ := os.ReadFile(process + "/mounts") // it may have just ended
	return strings.Contains(string(mounts), " "+dir+"/")
}

func kernelSettings(t *testing.T) (all string) {
	for _, name := range []string{
		"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops",
		"kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes", "kernel/hostname", "kernel/random/boot_id",
	} {
		value, err := os.ReadFile("/proc/sys/" + name)
		must(t, err)
		all += string(value)
	}
	return all
}
