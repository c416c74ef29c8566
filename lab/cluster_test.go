//go:build lab

package lab_test

import (
	"context"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"unmoor.io/unmoor/lab"
)

func TestOldestKubernetesSurvivesAnAPIServerOutage(t *testing.T) {
	t.Parallel()
	c := lab.Start(t, lab.Options{Kubernetes: "1.29"})
	s := newSubject(t, c, lab.NodeSpec{Name: "old"})
	server, err := c.Client.Discovery().ServerVersion()
	must(t, err)
	if kubelet := s.object(t).Status.NodeInfo.KubeletVersion; !strings.HasPrefix(kubelet, "v1.29.") || !strings.HasPrefix(server.GitVersion, "v1.29.") {
		t.Errorf("the kubelet is %s and the API server %s", kubelet, server.GitVersion)
	}

	c.StopAPIServer()
	if _, err := c.Kubectl(t.Context(), "get", "--raw=/readyz"); err == nil {
		t.Error("the API server still answers")
	}
	s.ticking(t)
	must(t, c.StartAPIServer(t.Context()))
	s.alive(t)

	// The controller manager and the scheduler are still at work.
	must(t, c.Apply(t.Context(), `---
{apiVersion: batch/v1, kind: Job, metadata: {name: after}, spec: {template: {spec: {
  hostNetwork: true, restartPolicy: Never, containers: [{name: c, image: "`+lab.Busybox+`", command: ["true"]}]}}}}`))
	_, err = c.Kubectl(t.Context(), "wait", "job/after", "--for=condition=Complete", "--timeout="+patience.String())
	must(t, err)
}

func TestIdentitiesGetOnlyWhatRBACGrants(t *testing.T) {
	t.Parallel()
	c := lab.Start(t, lab.APIOnly())
	must(t, c.Apply(t.Context(), `
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reader}, {kind: Group, name: on-call}]
`))
	user, err := c.User("ada", "on-call")
	must(t, err)
	account, err := c.ServiceAccount(t.Context(), "default", "reader")
	must(t, err)
	for _, identity := range []lab.Identity{user, account} {
		client, err := kubernetes.NewForConfig(identity.Config)
		must(t, err)
		lab.Eventually(t, patience, func(ctx context.Context) error {
			_, err := client.CoreV1().Pods("default").List(ctx, metav1.ListOptions{})
			return err
		})
		if _, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("listing nodes: %v", err)
		}
	}
}

func TestMissingVersionSaysWhatToRun(t *testing.T) {
	t.Parallel()
	_, err := lab.New(t.Context(), lab.Options{Kubernetes: "0.1"})
	if err == nil || !strings.Contains(err.Error(), "make tools KUBERNETES=0.1") {
		t.Errorf("got %v", err)
	}
}
