package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.io/unmoor/internal/controller"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/scenario"
)

// Leader waits until that many replicas are ready and one of them leads, and returns that one.
func (r *Release) Leader(ctx context.Context, replicas int) (leader corev1.Pod, err error) {
	err = lab.Wait(ctx, scenario.Patience, func(ctx context.Context) error {
		pods, err := r.cluster.Client.CoreV1().Pods(r.Name).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		ready := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !scenario.IsReady(pod) })
		if len(ready) != replicas {
			return fmt.Errorf("%d replicas of %s are ready, want %d", len(ready), r.Name, replicas)
		}
		lease, err := r.cluster.Client.CoordinationV1().Leases(r.Name).Get(ctx, controller.LeaderLease, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, leader = range ready {
			if holder := lease.Spec.HolderIdentity; holder != nil && strings.HasPrefix(*holder, leader.Name+"_") {
				return nil
			}
		}
		return fmt.Errorf("no ready replica of %s leads", r.Name)
	})
	return leader, err
}

// HostArgs returns the arguments that run a replica on the host, as the chart would
// run it and as the chart's service account, but with no ports.
func (r *Release) HostArgs(ctx context.Context) ([]string, error) {
	deployment, err := r.cluster.Client.AppsV1().Deployments(r.Name).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	account, err := r.cluster.ServiceAccount(ctx, r.Name, r.Name)
	if err != nil {
		return nil, err
	}
	return append(deployment.Spec.Template.Spec.Containers[0].Args, "--kubeconfig="+account.Kubeconfig, "--metrics-address=", "--health-address="), nil
}
