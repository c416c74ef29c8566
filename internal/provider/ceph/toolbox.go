package ceph

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"unmoor.io/unmoor/internal/provider"
)

const toolboxSelector = "app=rook-ceph-tools"

func (p *Provider) runInToolbox(ctx context.Context, argv []string, stdout, stderr io.Writer) (int, error) {
	kube, err := p.kube()
	if err != nil {
		return 0, err
	}
	pod, err := kube.toolbox(ctx, p.options.Toolbox)
	if err != nil {
		return 0, err
	}
	url := kube.typed.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: toolboxContainer(pod), Command: argv, Stdout: true, Stderr: true}, scheme.ParameterCodec).URL()
	websocket, err := remotecommand.NewWebSocketExecutor(kube.config, http.MethodGet, url.String())
	if err != nil {
		return 0, err
	}
	spdy, err := remotecommand.NewSPDYExecutor(kube.config, http.MethodPost, url)
	if err != nil {
		return 0, err
	}
	executor, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return 0, err
	}
	err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
	var exit utilexec.ExitError
	if errors.As(err, &exit) {
		return exit.ExitStatus(), nil
	}
	if err != nil {
		return 0, kubeError("exec in pod "+pod.Namespace+"/"+pod.Name, err)
	}
	return 0, nil
}

// toolbox returns a ready toolbox pod. One that was on the failed node is not ready.
func (c *clients) toolbox(ctx context.Context, namespace string) (*corev1.Pod, error) {
	pods, err := c.typed.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: toolboxSelector})
	if err != nil {
		return nil, kubeError("looking for the toolbox", err)
	}
	for i, pod := range pods.Items {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil {
				return &pods.Items[i], nil
			}
		}
	}
	return nil, fmt.Errorf("%w: no ready pod with the label %s in namespace %s", provider.ErrUnavailable, toolboxSelector, namespace)
}

// toolboxContainer passes over injected sidecars.
func toolboxContainer(pod *corev1.Pod) string {
	for _, container := range pod.Spec.Containers {
		if container.Name == "rook-ceph-tools" {
			return container.Name
		}
	}
	return pod.Spec.Containers[0].Name
}
