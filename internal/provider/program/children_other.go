//go:build !unix

package program

import "os/exec"

// cancelWithChildren has no process groups to use here: only the program itself is ended.
func cancelWithChildren(*exec.Cmd) {}
