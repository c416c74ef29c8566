//go:build !linux

package sandbox

import (
	"errors"
	"syscall"
)

func newNamespaces() *syscall.SysProcAttr { return nil }

// OwnSession does nothing outside Linux.
func OwnSession() *syscall.SysProcAttr { return nil }

func (s *Sandbox) do([]string, func() error) error { return errors.ErrUnsupported }
