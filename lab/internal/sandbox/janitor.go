package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
)

// janitorScript waits for its input to close, then removes a folder and some
// cgroup trees. A cgroup refuses removal until its last process has died.
const janitorScript = `trap '' HUP INT TERM PIPE
cat >/dev/null
folder=$1; shift
for group; do
	tries=300
	while [ -d "$group" ] && ! find "$group" -depth -type d -exec rmdir {} + 2>/dev/null; do
		[ $((tries -= 1)) -gt 0 ] || { echo "$group is still in use" >&2; failed=1; break; }
		sleep 0.1
	done
done
rm -rf --one-file-system "$folder" || { sleep 1; rm -rf --one-file-system "$folder"; } || failed=1
exit ${failed:-0}`

// Janitor is a process that removes what the kernel would leave behind, even if
// its owner is killed.
type Janitor struct {
	cmd      *exec.Cmd
	lifeline io.Closer
	stderr   bytes.Buffer
}

// NewJanitor takes charge of a folder and a cgroup, which need not exist yet.
func NewJanitor(folder string, group Cgroup) (*Janitor, error) {
	j := &Janitor{cmd: exec.Command("/bin/sh", append([]string{"-c", janitorScript, "janitor", folder}, group.Dirs()...)...)}
	j.cmd.Stderr, j.cmd.Env, j.cmd.Dir, j.cmd.SysProcAttr = &j.stderr, Environ(), "/", OwnSession()
	var err error
	if j.lifeline, err = j.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return j, j.cmd.Start()
}

// Sweep cleans up now.
func (j *Janitor) Sweep() error {
	_ = j.lifeline.Close()
	if err := j.cmd.Wait(); err != nil {
		return fmt.Errorf("cleaning up: %w: %s", err, &j.stderr)
	}
	return nil
}
