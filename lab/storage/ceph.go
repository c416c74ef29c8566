package storage

import (
	"bufio"
	"bytes"
	"context"
	_ "embed" // for the scripts
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/driver"
)

//go:embed rbd.py
var rbdClient string

const (
	blockSize = 128
	// imageSize holds nine hours of one writer's records.
	imageSize = "16M"
	// python is the interpreter that the distribution's librbd binding belongs to.
	python = "/usr/bin/python3"
)

// CephStore starts the cluster's Ceph, and returns it as a store for an
// account's network disks. Each node then writes through librbd from its own
// address, so it is a real watcher and a blocklist entry really stops it.
func (s *Storage) CephStore(ctx context.Context) (driver.Store, error) {
	ceph, err := s.Cluster.Ceph(ctx)
	if err != nil {
		return nil, err
	}
	return cephStore{s, ceph}, nil
}

type cephStore struct {
	storage *Storage
	ceph    *lab.Ceph
}

// Create leaves out exclusive-lock, as ceph-csi does by default, so nothing in
// Ceph keeps two clients from writing.
func (c cephStore) Create(ctx context.Context, disk string) error {
	_, err := c.ceph.Run(ctx, "rbd", "create", "--size="+imageSize, "--image-feature=layering", driver.CephPool+"/"+disk)
	return err
}

func (c cephStore) Blocks(ctx context.Context, disk string) (map[int]string, error) {
	image, err := c.ceph.Run(ctx, "rbd", "export", "--no-progress", driver.CephPool+"/"+disk, "-")
	blocks := map[int]string{}
	for start := 0; start+blockSize <= len(image); start += blockSize {
		if image[start] != 0 {
			blocks[start/blockSize] = strings.TrimRight(image[start:start+blockSize], "\x00")
		}
	}
	return blocks, err
}

func (c cephStore) node(machineID string) *lab.Node {
	c.storage.mu.Lock()
	defer c.storage.mu.Unlock()
	for n, m := range c.storage.machines {
		if m.ID == machineID && n.On() {
			return n
		}
	}
	return nil
}

func (c cephStore) Open(ctx context.Context, disk, machineID string, exclusive bool) (driver.Device, error) {
	n := c.node(machineID)
	if n == nil {
		return nil, lab.ErrOff
	}
	var patience time.Duration
	if exclusive {
		patience = driver.WatcherPatience
	}
	cmd := exec.Command(python, "-c", rbdClient, c.ceph.Conf, driver.CephPool, disk, strconv.Itoa(blockSize), strconv.Itoa(int(patience.Seconds())))
	d, err := startMapping(n, cmd)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, d.kill)()
	answer, err := d.answer()
	if answer == "watched" {
		err = driver.ErrWatched
	} else if err == nil {
		d.used, err = strconv.Atoi(answer)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// mapping is a running rbd.py.
type mapping struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Scanner
	stderr   bytes.Buffer
	ended    chan struct{}
	used     int
}

func startMapping(n *lab.Node, cmd *exec.Cmd) (*mapping, error) {
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	answers, stdout := io.Pipe()
	d := &mapping{cmd: cmd, requests: requests, answers: bufio.NewScanner(answers), ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = stdout, &d.stderr
	if err := n.Start(cmd); err != nil {
		return nil, err
	}
	go func() {
		err := cmd.Wait()
		stdout.CloseWithError(errors.Join(errors.New("rbd: the client has ended: "+lastLine(d.stderr.String())), err))
		close(d.ended)
	}()
	return d, nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

func (d *mapping) answer() (string, error) {
	if !d.answers.Scan() {
		return "", d.answers.Err()
	}
	return d.answers.Text(), nil
}

func (d *mapping) Used() int { return d.used }

func (d *mapping) Write(block int, data string) error {
	if len(data) > blockSize {
		return fmt.Errorf("a record may have %d bytes at most", blockSize)
	}
	if _, err := fmt.Fprintln(d.requests, block, data); err != nil {
		return err
	}
	answer, err := d.answer()
	if err == nil && answer != "ok" {
		return errors.New(answer)
	}
	return err
}

// Close lets the client drop its watch, unless it cannot reach Ceph to do so.
func (d *mapping) Close() error {
	_ = d.requests.Close() // it is closed already if the client has ended
	defer time.AfterFunc(10*time.Second, d.kill).Stop()
	<-d.ended
	return nil
}

func (d *mapping) kill() { _ = d.cmd.Process.Kill() } // it fails only if the client has ended
