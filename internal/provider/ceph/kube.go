package ceph

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"unmoor.io/unmoor/internal/provider"
)

const kubeTimeout = 20 * time.Second

type clients struct {
	config  *rest.Config
	typed   kubernetes.Interface
	dynamic dynamic.Interface
}

func connect(kubeConfig func() (*rest.Config, error)) (*clients, error) {
	if kubeConfig == nil {
		return nil, fmt.Errorf("%w: no Kubernetes cluster", provider.ErrUnavailable)
	}
	config, err := kubeConfig()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", provider.ErrUnavailable, err)
	}
	limited := rest.CopyConfig(config)
	limited.Timeout, limited.QPS, limited.Burst = kubeTimeout, 50, 100
	c := &clients{config: config}
	if c.typed, err = kubernetes.NewForConfig(limited); err != nil {
		return nil, err
	}
	c.dynamic, err = dynamic.NewForConfig(limited)
	return c, err
}

func kubeError(doing string, err error) error {
	switch {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return fmt.Errorf("%s: %w: %w", doing, provider.ErrDenied, err)
	case apierrors.IsTooManyRequests(err):
		return fmt.Errorf("%s: %w: %w", doing, provider.ErrThrottled, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// csiCluster is one entry of ceph-csi's configuration.
type csiCluster struct {
	ClusterID string
	Monitors  []string
	RBD       struct{ RadosNamespace string }
	// RadosNamespace is where older releases keep it.
	RadosNamespace string
}

func (c csiCluster) namespace() string { return cmp.Or(c.RBD.RadosNamespace, c.RadosNamespace) }

// readCSIConfig asks for each ConfigMap by name, so that RBAC can allow just those.
func (p *Provider) readCSIConfig(ctx context.Context) ([]csiCluster, error) {
	kube, err := p.kube()
	if err != nil {
		return nil, err
	}
	var clusters []csiCluster
	for _, mapName := range []string{"ceph-csi-config", "rook-ceph-csi-config"} {
		list, listErr := kube.typed.CoreV1().ConfigMaps("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + mapName})
		if listErr != nil {
			err = kubeError("reading ConfigMap "+mapName, listErr)
			continue
		}
		for _, configMap := range list.Items {
			var entries []csiCluster
			text := cmp.Or(configMap.Data["config.json"], configMap.Data["csi-cluster-config-json"], "[]")
			if parseErr := json.Unmarshal([]byte(text), &entries); parseErr != nil {
				err = fmt.Errorf("reading ConfigMap %s/%s: %w", configMap.Namespace, mapName, parseErr)
			}
			clusters = append(clusters, entries...)
		}
	}
	return clusters, err
}

// readDaemonPodAddresses finds Rook's daemons when Ceph itself cannot be asked.
func (p *Provider) readDaemonPodAddresses(ctx context.Context) ([]string, error) {
	kube, err := p.kube()
	if err != nil {
		return nil, err
	}
	pods, err := kube.typed.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: "ceph_daemon_type in (mon,osd,mgr,mds,rgw)"})
	if err != nil {
		return nil, kubeError("listing Rook's daemons", err)
	}
	var addresses []string
	for _, pod := range pods.Items {
		for _, ip := range pod.Status.PodIPs {
			addresses = append(addresses, ip.IP)
		}
	}
	return addresses, nil
}
