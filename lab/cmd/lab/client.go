package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"

	"unmoor.io/unmoor/lab/internal/sandbox"
)

// A connection carries one request, then replies until the daemon closes it.
// The client hanging up cancels the request.
type request struct {
	Command string
	Args    []string
}

type reply struct {
	Line  string
	Error string
	Done  bool
}

// startDaemon opens the socket and hands it over, so a request can follow at once.
func startDaemon(socket string, _ []string) error {
	if conn, err := net.Dial("unix", socket); err == nil {
		return errors.Join(errors.New("a lab is already up: see `bin/unmoor-lab status`, or run `make lab-down`"), conn.Close())
	}
	if err := removeStale(socket); err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer func() { _ = listener.Close() }()
	if err := os.Chmod(socket, 0o600); err != nil {
		return err
	}
	file, err := listener.File()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	daemon := exec.Command(self, "daemon")
	daemon.ExtraFiles, daemon.SysProcAttr = []*os.File{file}, sandbox.OwnSession()
	return daemon.Start()
}

// removeStale removes the socket of a daemon that was killed, and nothing else.
func removeStale(socket string) error {
	if info, err := os.Lstat(socket); err == nil && info.Mode().Type() == os.ModeSocket {
		return os.Remove(socket)
	}
	return nil
}

func send(ctx context.Context, socket string, req request, out io.Writer) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		if req.Command != "down" {
			return errors.New("no lab is up: run `make lab-up`")
		}
		_, err = fmt.Fprintln(out, "No lab is up.")
		return errors.Join(err, removeStale(socket))
	}
	defer func() { _ = conn.Close() }()
	if err := json.NewEncoder(conn).Encode(req); err != nil {
		return err
	}
	// After Ctrl-C keep listening, until the daemon has cleaned up.
	defer context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })()
	for replies := json.NewDecoder(conn); ; {
		var r reply
		switch err := replies.Decode(&r); {
		case err != nil:
			return fmt.Errorf("the lab ended without an answer: %w", err)
		case r.Error != "" && ctx.Err() != nil:
			return errors.New("interrupted")
		case r.Error != "":
			return errors.New(r.Error)
		case r.Done:
			return nil
		}
		if _, err := fmt.Fprintln(out, r.Line); err != nil {
			return err
		}
	}
}
