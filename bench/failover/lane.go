package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/release"
	"unmoor.io/unmoor/lab/scenario"
	"unmoor.io/unmoor/lab/storage"
	"unmoor.io/unmoor/lab/witness"
)

// lane is two nodes that take turns to lose power under the same workloads.
type lane struct {
	*scenario.Scenario
	rescuer       rescuer
	release       *release.Release
	workloads     []scenario.Workload
	holder, spare *storage.Machine
}

func (b *bench) newLane(ctx context.Context, c *contestant) (*lane, error) {
	s, err := scenario.New(ctx, b.storage, scenario.Options{Name: c.id, OffDelay: c.offDelay})
	if err != nil {
		return nil, err
	}
	l := &lane{Scenario: s, rescuer: c.rescuer, holder: s.Nodes[0], spare: s.Nodes[1]}
	if c.isUnmoor() {
		if err := l.install(ctx, b); err != nil {
			return nil, err
		}
	}
	l.workloads = make([]scenario.Workload, c.pods)
	var deploying errgroup.Group
	for pod := range l.workloads {
		deploying.Go(func() (err error) {
			l.workloads[pod], err = deploy(ctx, s, fmt.Sprint("db", pod), l.holder, c.volumesEach)
			return err
		})
	}
	return l, deploying.Wait()
}

// deploy makes the volumes all at once, since each can take 15 s to bind.
func deploy(ctx context.Context, s *scenario.Scenario, name string, on *storage.Machine, volumes int) (scenario.Workload, error) {
	w := scenario.Workload{Name: name, On: on, Volumes: make([]scenario.Volume, volumes)}
	var binding errgroup.Group
	for i := range w.Volumes {
		binding.Go(func() (err error) {
			w.Volumes[i], err = s.NewVolume(ctx, scenario.VolumeOptions{Claim: fmt.Sprintf("data%d-%s-0", i, name)})
			return err
		})
	}
	if err := binding.Wait(); err != nil {
		return w, err
	}
	return s.Deploy(ctx, w)
}

func (l *lane) install(ctx context.Context, b *bench) (err error) {
	replicas, home := 1, b.operations
	if l.rescuer == unmoorAlongside {
		replicas, home = 2, l.Scenario
		if err := errors.Join(release.Equip(ctx, l.holder.Node, b.image), release.Equip(ctx, l.spare.Node, b.image)); err != nil {
			return err
		}
	}
	values := append(release.Confined(l.Scenario), "mode=auto", "limits.coolDown=0s", fmt.Sprint("replicas=", replicas), release.RunOn(home))
	if l.release, err = release.Install(ctx, l.Scenario, values...); err != nil {
		return err
	}
	leader, err := l.release.Leader(ctx, replicas)
	if leader.Spec.NodeName == l.spare.Name {
		l.holder, l.spare = l.spare, l.holder
	}
	return err
}

// trial cuts the holder's power, and returns the time until every volume has been written to from the spare.
func (l *lane) trial(ctx context.Context, at phases) (time.Duration, error) {
	if err := l.reset(ctx, at); err != nil {
		return 0, err
	}
	if err := awaitPhase(ctx, l.Client, l.holder.Name, at.lease); err != nil {
		return 0, err
	}
	cut := time.Now()
	if err := l.holder.PowerOff(); err != nil {
		return 0, err
	}
	if err := l.runScript(ctx); err != nil {
		return 0, err
	}
	var took time.Duration
	for _, w := range l.workloads {
		for _, v := range w.Volumes {
			write, err := l.WaitForWrite(ctx, witness.Query{Disk: v.Disk, Node: l.spare.Name, After: cut})
			if err != nil {
				return 0, err
			}
			took = max(took, write.At.Sub(cut))
		}
	}
	l.holder, l.spare = l.spare, l.holder
	return took, nil
}

// reset boots the spare at the moment that gives it its phase, and waits until all is as in a healthy cluster.
func (l *lane) reset(ctx context.Context, at phases) error {
	for _, w := range l.workloads {
		if err := l.WaitRunning(ctx, w, l.holder); err != nil {
			return err
		}
	}
	err := l.EditNode(ctx, l.spare, func(node *corev1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService })
	})
	if err := errors.Join(err, awaitPhase(ctx, l.Client, l.holder.Name, (at.lease-at.status+period)%period)); err != nil {
		return err
	}
	if err := errors.Join(l.spare.Reboot(ctx), l.spare.WaitReady(ctx), lab.Wait(ctx, scenario.Patience, l.spareIsIdle)); err != nil {
		return err
	}
	if l.rescuer == unmoorAlongside {
		if err := lab.Wait(ctx, scenario.Patience, l.leaderIsOnHolder); err != nil {
			return err
		}
	}
	// A kubelet reports more often, and its driver registers, in its first moments.
	return sleep(ctx, period/2)
}

// leaderIsOnHolder deletes a leader that is not, as can happen when a busy machine costs it an election.
func (l *lane) leaderIsOnHolder(ctx context.Context) error {
	leader, err := l.release.Leader(ctx, 2)
	if err != nil || leader.Spec.NodeName == l.holder.Name {
		return err
	}
	return errors.Join(errors.New("the leader is on the spare"), l.Client.CoreV1().Pods(leader.Namespace).Delete(ctx, leader.Name, metav1.DeleteOptions{}))
}

func (l *lane) spareIsIdle(ctx context.Context) error {
	node, err := l.Client.CoreV1().Nodes().Get(ctx, l.spare.Name, metav1.GetOptions{})
	if err == nil && len(node.Spec.Taints)+len(node.Status.VolumesInUse) > 0 {
		return fmt.Errorf("%s has the taints %v and uses %v", node.Name, node.Spec.Taints, node.Status.VolumesInUse)
	}
	return err
}

func (l *lane) runScript(ctx context.Context) error {
	if l.release != nil {
		return nil
	}
	if l.rescuer == scriptAtNotReady {
		if err := lab.Wait(ctx, scenario.Patience, l.holderIsNotReady); err != nil {
			return err
		}
	}
	return errors.Join(l.TaintOutOfService(ctx, l.holder), l.ForceDelete(ctx, l.workloads[0]))
}

func (l *lane) holderIsNotReady(ctx context.Context) error {
	node, err := l.Client.CoreV1().Nodes().Get(ctx, l.holder.Name, metav1.GetOptions{})
	isReady := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	if err == nil && slices.ContainsFunc(node.Status.Conditions, isReady) {
		return fmt.Errorf("%s is still Ready", node.Name)
	}
	return err
}

// postMortem returns what is known of a trial that went wrong.
func (l *lane) postMortem(ctx context.Context) string {
	objects, _ := l.Cluster.Kubectl(ctx, "get", "pods,events", "--namespace", l.Namespace, "--output=wide")
	if l.release == nil {
		return objects
	}
	logs, _ := l.Cluster.Kubectl(ctx, "logs", "--namespace", l.release.Name, "--selector=app.kubernetes.io/name=unmoor", "--tail=40", "--ignore-errors")
	return objects + logs
}
