// Command live times `unmoor diagnose -A` beside `kubectl get` on a real API server.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/bench/cluster"
	"unmoor.io/unmoor/bench/stopwatch"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/restore"
	"unmoor.io/unmoor/lab/tools"
)

// kinds are those that diagnose reads.
const kinds = "pods,pvc,pv,volumeattachments,nodes,leases,csinodes,csidrivers,storageclasses,deployments,replicasets,statefulsets,jobs,events"

type contestant struct {
	label   string
	command []string
	// check keeps a quick wrong answer from counting.
	check     func(output []byte) bool
	wall, cpu []time.Duration
}

func main() {
	unmoor := flag.String("unmoor", "bin/unmoor", "the program to measure")
	runs := flag.Int("runs", 3, "runs of each command; the median counts")
	flag.Parse()
	if err := compare(context.Background(), *unmoor, max(*runs, 1)); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, unmoor string, runs int) (err error) {
	kubectl, err := tools.Find("kubectl")
	if err != nil {
		return err
	}
	c, err := lab.New(ctx, lab.APIOnly())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	size := cluster.Tenth()
	size.At = time.Now()
	if err := populate(ctx, c, size); err != nil {
		return err
	}

	pod := size.Pod(0)
	diagnose := []string{unmoor, "diagnose", "--no-provider", "-o", "json"}
	contestants := []*contestant{
		{label: "kubectl get KINDS -A -o json", command: []string{kubectl, "get", kinds, "-A", "-o", "json"}, check: func(output []byte) bool {
			return bytes.Count(output, []byte("\n            \"kind\": \"Pod\",")) == size.Pods
		}},
		{label: "unmoor diagnose -A", command: slices.Concat(diagnose, []string{"-A"}), check: finds(size.Stuck())},
		{label: "unmoor diagnose pod/NAME", command: slices.Concat(diagnose, []string{"pod/" + pod.Name, "-n", pod.Namespace}), check: finds(1)},
	}
	// Taking turns spreads the machine's other load over all of them.
	for range runs {
		for _, contestant := range contestants {
			if err := contestant.run(ctx, c); err != nil {
				return err
			}
		}
	}
	fmt.Println("| Command | Time | Client CPU | Time / kubectl's |\n|---|--:|--:|--:|")
	for _, c := range contestants {
		wall, cpu := stopwatch.Median(c.wall).Seconds(), stopwatch.Median(c.cpu).Seconds()
		fmt.Printf("| `%s` | %.2f s | %.2f s | %.3f |\n", c.label, wall, cpu, wall/stopwatch.Median(contestants[0].wall).Seconds())
	}
	stopwatch.PrintLoad()
	return nil
}

// populate stores the cluster, and restarts the API server so that its caches are full before the clock starts.
func populate(ctx context.Context, c *lab.Cluster, size cluster.Size) error {
	log.Printf("loading %d nodes, %d pods and %d volumes", size.Nodes, size.Pods, size.Volumes)
	c.StopAPIServer()
	if _, err := restore.Objects(ctx, c, slices.Collect(size.Objects())); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	// This also gives kubectl its discovery cache.
	return lab.Wait(ctx, 5*time.Minute, func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, "get", kinds, "-A", "-l", "nothing=has-this")
		return err
	})
}

func finds(claims int) func([]byte) bool {
	return func(output []byte) bool {
		var report v1alpha1.Report
		if json.Unmarshal(output, &report) != nil || len(report.Missing) > 0 {
			return false
		}
		wrong := func(f v1alpha1.Finding) bool { return f.Cause != v1alpha1.CauseNodeDown }
		return len(report.Findings) == claims && !slices.ContainsFunc(report.Findings, wrong)
	}
}

func (c *contestant) run(ctx context.Context, cluster *lab.Cluster) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig, "HOME="+cluster.Dir), &stderr
	began := time.Now()
	// diagnose exits with 1 here, so the output is what tells success.
	output, err := cmd.Output()
	wall := time.Since(began)
	if !c.check(output) {
		return errors.Join(fmt.Errorf("%s gave a wrong answer: %.500s%s", c.label, output, &stderr), err)
	}
	c.wall, c.cpu = append(c.wall, wall), append(c.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return nil
}
