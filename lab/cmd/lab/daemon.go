package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/storage"
)

// daemon owns the cluster, and the cloud model and witness that live in memory beside it.
type daemon struct {
	// quit cancels every request, and ends the daemon once they have been answered.
	quit func()

	mu        sync.Mutex
	storage   *storage.Storage
	scenarios []*scenario.Scenario
}

type printer func(format string, args ...any)

// serve answers requests on the socket that startDaemon passed.
func serve(ctx context.Context) error {
	file := os.NewFile(3, "socket")
	listener, err := net.FileListener(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d := &daemon{quit: sync.OnceFunc(func() {
		cancel()
		_ = errors.Join(os.Remove(listener.Addr().String()), listener.Close()) // nobody is left to tell
	})}
	context.AfterFunc(ctx, d.quit)
	var answering sync.WaitGroup
	for {
		conn, err := listener.Accept()
		if err != nil {
			answering.Wait()
			return d.down()
		}
		answering.Go(func() { d.answer(ctx, conn) })
	}
}

func (d *daemon) answer(ctx context.Context, conn net.Conn) {
	defer func() { _ = conn.Close() }()
	var req request
	if json.NewDecoder(conn).Decode(&req) != nil {
		return // someone only checked that the lab is up
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	// A reply fails only if the client has gone, which cancels the request.
	replies := json.NewEncoder(conn)
	last := reply{Done: true}
	err := d.dispatch(ctx, req, func(format string, args ...any) { _ = replies.Encode(reply{Line: fmt.Sprintf(format, args...)}) })
	if err != nil {
		last.Error = err.Error()
	}
	_ = replies.Encode(last)
}

func (d *daemon) dispatch(ctx context.Context, req request, say printer) error {
	switch req.Command {
	case "up":
		err := d.up(ctx, say)
		if err != nil {
			err = errors.Join(err, d.down())
		}
		return err
	case "down":
		if err := d.down(); err != nil {
			return err
		}
		say("The lab is gone.")
		return nil
	}
	d.mu.Lock()
	st := d.storage
	d.mu.Unlock()
	switch {
	case st == nil:
		return errors.New("the lab is not up yet")
	case req.Command == "stage" && len(req.Args) == 1:
		return d.stage(ctx, st, req.Args[0], say)
	case req.Command == "node" && len(req.Args) == 2:
		return nodeEvent(ctx, st.Cluster, req.Args[0], req.Args[1])
	case req.Command == "status":
		return d.status(ctx, st.Cluster, say)
	}
	return fmt.Errorf("the running lab does not know the command %q", req.Command)
}

func (d *daemon) up(ctx context.Context, say printer) error {
	say("Starting Kubernetes with two nodes...")
	st, err := d.start(ctx)
	if err != nil {
		return err
	}
	s, err := scenario.New(ctx, st, scenario.Options{Name: playground})
	if err != nil {
		return err
	}
	if err := d.adopt(ctx, s); err != nil {
		return err
	}
	say("The lab is up. Pods need hostNetwork: true; the image is %s and the StorageClass is %s.\n", lab.Busybox, s.Name)
	sayEnvironment(st.Cluster, say)
	say("\nNext: `make lab-stage` lists the incidents, and `make lab-down` removes everything.")
	return nil
}

// start holds the lock, so that a down which cancels it waits until all is gone.
func (d *daemon) start(ctx context.Context) (*storage.Storage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	cluster, err := lab.New(ctx, lab.Options{})
	if err != nil {
		return nil, err
	}
	st, err := storage.Install(cluster)
	if err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	d.storage = st
	return st, nil
}

func (d *daemon) down() error {
	d.quit()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.storage == nil {
		return nil
	}
	return d.storage.Cluster.Stop()
}
