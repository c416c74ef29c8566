package main

import (
	"context"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// period is that of a kubelet's Lease renewals, and of its status reports.
const period = 10 * time.Second

// phases places a cut in the two cycles that decide how long a failover takes.
type phases struct {
	// lease is the time since the dying kubelet renewed.
	lease time.Duration
	// status is the time since the other node booted, modulo the period. Its kubelet mounts a volume only after its next report.
	status time.Duration
}

// phasesOf spreads cuts evenly over both cycles, with no likeness between the two. Every contestant gets the same.
func phasesOf(cut, cuts int) phases {
	_, golden := math.Modf((float64(cut) + 0.5) * math.Phi)
	return phases{lease: period * time.Duration(2*cut+1) / time.Duration(2*cuts), status: time.Duration(golden * float64(period))}
}

// awaitPhase returns the next time that the node's last renewal is that old.
func awaitPhase(ctx context.Context, client kubernetes.Interface, node string, age time.Duration) error {
	const tolerance = 100 * time.Millisecond
	for {
		lease, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		left := time.Until(lease.Spec.RenewTime.Add(age))
		if left > -tolerance {
			return sleep(ctx, left)
		}
		if err := sleep(ctx, max(tolerance, time.Until(lease.Spec.RenewTime.Add(period)))); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
