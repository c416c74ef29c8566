package witness

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// VolumesDir is where the writer's container must mount its volumes, one folder each.
const VolumesDir = "/volumes"

// WriterScript is the workload, for busybox sh. Four times a second it sends a
// numbered record to each volume and reads the answer. It carries on after an
// error, as the most dangerous workload would, and logs when the answer changes.
//
// It uses only builtins, because a fork per write would starve a small machine;
// the last read is its sleep. It needs POD_NAME, and takes VolumesDir as $1.
const WriterScript = `trap 'exit 0' TERM
n=0
while :; do
  n=$((n + 1))
  answers=
  for volume in "$1"/*; do
    [ -p "$volume/write" ] || continue
    echo "$POD_NAME $n" 1<>"$volume/write"
    read -r -t 5 answer <>"$volume/answer" || answer="no answer"
    answers="$answers ${volume##*/}: $answer"
    idle=$volume/answer
  done
  [ "$answers" = "$before" ] || echo "record $n:$answers"
  before=$answers
  if [ -p "$idle" ]; then read -r -t 0.25 _ <>"$idle"; else sleep 1; fi
done
`

// Port is the disk's end of one mount: a pair of named pipes that the writer talks to.
type Port struct {
	records, answers *os.File
}

// OpenPort makes the pipes in dir, and passes each record to write until the
// port is closed. The writer is told what write returns.
func OpenPort(dir string, write func(record string) error) (*Port, error) {
	records, err := OpenPipe(filepath.Join(dir, "write"))
	if err != nil {
		return nil, err
	}
	answers, err := OpenPipe(filepath.Join(dir, "answer"))
	if err != nil {
		return nil, errors.Join(err, records.Close())
	}
	go func() {
		for lines := bufio.NewScanner(records); lines.Scan(); {
			answer := "ok"
			if err := write(lines.Text()); err != nil {
				answer = err.Error()
			}
			if _, err := fmt.Fprintln(answers, answer); err != nil {
				return
			}
		}
	}()
	return &Port{records, answers}, nil
}

// Close stops serving the writer.
func (p *Port) Close() error {
	return errors.Join(p.records.Close(), p.answers.Close())
}

// OpenPipe makes a named pipe in place of whatever is at path. It opens both
// ends, so that neither side blocks on opening or sees the end of the file.
func OpenPipe(path string) (*os.File, error) {
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	if err := makePipe(path); err != nil {
		return nil, fmt.Errorf("make pipe %s: %w", path, err)
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}
