//go:build !linux

package storage

import "errors"

func mountEmpty(string) error { return errors.ErrUnsupported }

func unmount(string) error { return errors.ErrUnsupported }
