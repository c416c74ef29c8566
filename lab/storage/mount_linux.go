package storage

import "syscall"

func mountEmpty(dir string) error { return syscall.Mount("disk", dir, "tmpfs", 0, "size=1m") }

func unmount(dir string) error { return syscall.Unmount(dir, syscall.MNT_DETACH) }
