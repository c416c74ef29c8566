//go:build unix

package program

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes a time limit end a script's children too, so that
// none of them cuts the power long after we gave up.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
