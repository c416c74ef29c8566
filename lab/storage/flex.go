package storage

import (
	"bufio"
	"context"
	_ "embed" // for the script
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/driver"
	"unmoor.io/unmoor/lab/witness"
)

//go:embed flex.sh
var flexScript []byte

// agentDir is where flex.sh looks for its agent.
const agentDir = lab.KubeletDir + "/rook-agent"

// flexAgent answers flex.sh on one node, for one boot.
type flexAgent struct {
	node    *lab.Node
	plugin  *driver.Node
	records rookRecords
}

func (s *Storage) serveFlex(n *lab.Node, id driver.Identity, plugin *driver.Node) error {
	program := path.Join(lab.KubeletDir, "volume-plugins", strings.Replace(id.Name, "/", "~", 1), path.Base(id.Name))
	var calls *os.File
	err := n.Do(func() (err error) {
		err = errors.Join(os.RemoveAll(agentDir), os.MkdirAll(agentDir, 0o700), os.MkdirAll(path.Dir(program), 0o700), os.WriteFile(program, flexScript, 0o700))
		if err == nil {
			calls, err = witness.OpenPipe(path.Join(agentDir, "calls"))
		}
		return err
	})
	if err != nil {
		return err
	}
	ctx, agent := n.Context(), flexAgent{n, plugin, rookRecords{s.Cluster.Client}}
	context.AfterFunc(ctx, func() { _ = calls.Close() }) // nothing was written to it
	go func() {
		for lines := bufio.NewScanner(calls); lines.Scan(); {
			if call := strings.SplitN(lines.Text(), "\t", 4); len(call) == 4 {
				go agent.answer(ctx, call[0], call[1], call[2], call[3])
			}
		}
	}()
	return nil
}

func (a flexAgent) answer(ctx context.Context, replyTo, call, dir, options string) {
	var err error
	if call == "mount" {
		err = a.mount(ctx, dir, options)
	} else {
		err = a.unmount(ctx, dir)
	}
	reply := `{"status":"Success"}`
	if err != nil {
		reply = fmt.Sprintf(`{"status":"Failure","message":%q}`, "Rook: Mount volume failed: "+err.Error())
	}
	// If this fails the node has lost power, and nobody is waiting.
	_ = os.WriteFile(a.node.Path(path.Join(agentDir, replyTo)), []byte(reply+"\n"), 0o600)
}

// mount relies on the lab naming an image after its PersistentVolume, as Rook does.
func (a flexAgent) mount(ctx context.Context, dir, optionsJSON string) error {
	var options map[string]string
	if err := json.Unmarshal([]byte(optionsJSON), &options); err != nil {
		return fmt.Errorf("reading the options: %w", err)
	}
	volume := path.Base(dir)
	err := a.records.claim(ctx, volume, rookAttachment{
		Node: a.node.Spec.Name, PodNamespace: options["kubernetes.io/pod.namespace"], PodName: options["kubernetes.io/pod.name"],
		ClusterName: driver.CephClusterID, MountDir: dir,
	})
	if err != nil {
		return err
	}
	if err := a.plugin.Stage(ctx, volume); err != nil {
		return err
	}
	return a.plugin.Publish(volume, dir)
}

func (a flexAgent) unmount(ctx context.Context, dir string) error {
	if err := errors.Join(a.plugin.Unpublish(dir), a.plugin.Unstage(path.Base(dir))); err != nil {
		return err
	}
	return a.records.release(ctx, path.Base(dir), dir)
}
