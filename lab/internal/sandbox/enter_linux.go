package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

func newNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
	}
}

// OwnSession keeps a terminal's Ctrl-C away from a child, so that its owner decides how it ends.
func OwnSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// do runs fn on a thread that has entered some kinds of namespace.
func (s *Sandbox) do(kinds []string, fn func() error) error {
	result := make(chan error, 1)
	go s.doOnSpareThread(kinds, fn, result)
	return <-result
}

func (s *Sandbox) doOnSpareThread(kinds []string, fn func() error, result chan<- error) {
	// The thread stays locked, which makes the runtime discard it afterwards.
	runtime.LockOSThread()
	if unix.Gettid() == unix.Getpid() {
		// The main thread cannot be discarded, and /proc/self describes it.
		defer runtime.UnlockOSThread()
		result <- s.do(kinds, fn)
		return
	}
	if err := s.enter(kinds); err != nil {
		result <- err
		return
	}
	result <- fn()
}

func (s *Sandbox) enter(kinds []string) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return ErrClosed
	}
	// Threads share a root folder, and one that does may not change mount namespace.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return fmt.Errorf("unshare: %w", err)
	}
	for _, kind := range kinds {
		ns, err := os.Open(fmt.Sprintf("/proc/%d/ns/%s", s.PID(), kind))
		if err != nil {
			return fmt.Errorf("%w: %w", ErrClosed, err)
		}
		err = unix.Setns(int(ns.Fd()), 0)
		_ = ns.Close()
		if err != nil {
			return fmt.Errorf("entering the %s namespace: %w", kind, err)
		}
	}
	return nil
}
