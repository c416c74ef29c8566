// Package sandbox runs programs and Go code inside a set of Linux namespaces
// that cannot outlive the process that made them.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// ErrClosed is returned for work sent to a sandbox that has ended.
var ErrClosed = errors.New("the machine is off")

// initScript joins the cgroups in its arguments and becomes process 1. That is
// a cat which reaps orphans and ends when the owner's end of its input closes,
// whereupon the kernel kills everything else in the PID namespace.
const initScript = `set -e
mount --make-rprivate /
mount -t proc proc /proc
for group; do echo 0 >"$group/cgroup.procs"; done
exec ${1:+unshare --cgroup} env --ignore-signal=CHLD cat`

// Sandbox is a set of mount, network, PID, UTS, IPC and cgroup namespaces.
type Sandbox struct {
	init     *exec.Cmd
	lifeline io.Closer
	ended    chan struct{}

	// forking is read-held from fork to exec. A child stopped in between would
	// block its parent thread, and with it the garbage collector.
	forking sync.RWMutex

	mu       sync.RWMutex // read-held while namespaces are opened by process id
	closed   bool
	children []*Sandbox
}

// New makes a sandbox. If it has a parent, it starts with a copy of that one's
// mounts and is closed with it. Its cgroup namespace is rooted at the given folders.
func New(parent *Sandbox, cgroups []string) (*Sandbox, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", initScript, "init"}, cgroups...)...)
	var stderr bytes.Buffer
	cmd.Stderr, cmd.Env, cmd.Dir, cmd.SysProcAttr = &stderr, Environ(), "/", newNamespaces()
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if parent == nil {
		err = cmd.Start()
	} else {
		err = parent.do([]string{"mnt"}, cmd.Start)
	}
	if err != nil {
		return nil, fmt.Errorf("making namespaces: %w", err)
	}
	// An echo shows that the script has reached its cat.
	if _, err = in.Write([]byte{'\n'}); err == nil {
		_, err = out.Read(make([]byte, 1))
	}
	if err != nil {
		return nil, fmt.Errorf("making namespaces: %w: %s", errors.Join(err, cmd.Wait()), &stderr)
	}
	s := &Sandbox{init: cmd, lifeline: in, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // it ends by being killed
		close(s.ended)
	}()
	if parent != nil && !parent.adopt(s) {
		s.Close()
		return nil, ErrClosed
	}
	return s, nil
}

func (s *Sandbox) adopt(child *Sandbox) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.children = append(s.children, child)
	}
	return !s.closed
}

// Do runs fn on a thread that is inside the sandbox. Files, sockets and mounts
// that fn makes belong there; goroutines that it starts do not.
func (s *Sandbox) Do(fn func() error) error {
	// The mount namespace comes last, since it replaces /proc.
	return s.do([]string{"net", "uts", "ipc", "cgroup", "pid", "mnt"}, fn)
}

// Connect joins two sandboxes with a cable, whose ends are the interfaces name and peerName.
func (s *Sandbox) Connect(name string, peer *Sandbox, peerName, peerMAC string) error {
	// It runs in the host's PID namespace, where both sandboxes have an id.
	cmd := exec.Command("/bin/sh", "-c", `exec ip link add name "$1" type veth peer name "$2" address "$3" netns "$4"`,
		"sh", name, peerName, peerMAC, strconv.Itoa(peer.PID()))
	cmd.Env = Environ()
	return s.do([]string{"net"}, func() error {
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("making a veth pair: %w: %s", err, out)
		}
		return nil
	})
}

// Environ is the environment of programs in a sandbox. The caller's is left
// out, since it may name proxies or credentials.
func Environ() []string {
	return []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C"}
}

// PID returns the host's id for the sandbox's first process.
func (s *Sandbox) PID() int { return s.init.Process.Pid }

// Path returns where the host can reach a path inside the sandbox.
func (s *Sandbox) Path(path string) string {
	return filepath.Join("/proc", strconv.Itoa(s.PID()), "root", path)
}

// Start starts cmd inside. The caller must wait for it, or Close cannot return.
func (s *Sandbox) Start(cmd *exec.Cmd) error {
	if cmd.Env == nil {
		cmd.Env = Environ()
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = OwnSession()
	}
	s.forking.RLock()
	defer s.forking.RUnlock()
	return s.Do(cmd.Start)
}

// Pause stops every process inside but the first, which must stay awake to notice that the owner has gone.
func (s *Sandbox) Pause() error { return s.signalAll("STOP") }

// Continue ends Pause.
func (s *Sandbox) Continue() error { return s.signalAll("CONT") }

func (s *Sandbox) signalAll(signal string) error {
	s.forking.Lock()
	defer s.forking.Unlock()
	// Inside a PID namespace, -1 reaches only that namespace.
	return s.Do(exec.Command("/bin/sh", "-c", "kill -s "+signal+" -- -1").Run)
}

// Run runs a program inside and returns its standard output.
func (s *Sandbox) Run(ctx context.Context, program string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := s.Start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		return stdout.String(), fmt.Errorf("%s: %w: %s", filepath.Base(program), err, strings.TrimSpace(stderr.String()))
	}
	return stdout.String(), nil
}

// Script runs a shell script inside, stopping at its first error. The arguments become $1 and on.
func (s *Sandbox) Script(script string, args ...string) error {
	_, err := s.Run(context.Background(), "/bin/sh", append([]string{"-euc", script, "sh"}, args...)...)
	return err
}

// Close kills everything inside at once, and returns when it is all gone.
func (s *Sandbox) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	_ = s.init.Process.Signal(os.Kill) // fails only when it has already ended
	_ = s.lifeline.Close()
	for _, child := range s.children {
		child.Close()
	}
	<-s.ended
}
