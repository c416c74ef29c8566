//go:build lab

package lab_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// testPodServices covers what a controller that runs as a pod relies on.
func testPodServices(t *testing.T, s subject) {
	s.podBecomes(t, ".status.phase", "Running")
	kubectl := func(args ...string) string {
		t.Helper()
		out, err := s.c.Kubectl(t.Context(), args...)
		must(t, err)
		return strings.TrimSpace(out)
	}
	inPod := func(script string) string { return kubectl("exec", s.Spec.Name, "--", "sh", "-c", script) }

	if got := kubectl("logs", s.Spec.Name); got != "started" {
		t.Errorf("the log is %q", got)
	}
	if got := inPod(`wget -O- "http://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT" 2>&1 || true`); !strings.Contains(got, "400 Bad Request") {
		t.Errorf("the API server should refuse plain HTTP, and the pod got %q", got)
	}

	token := inPod("cat /var/run/secrets/kubernetes.io/serviceaccount/token")
	review, err := s.c.Client.AuthenticationV1().TokenReviews().Create(t.Context(),
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	must(t, err)
	if got := review.Status.User.Username; got != "system:serviceaccount:default:default" {
		t.Errorf("the pod's token is of %q", got)
	}

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "you asked for "+r.URL.Path)
	}))
	defer server.Close()
	url, err := s.c.Expose(server.URL + "/disks")
	must(t, err)
	if got := inPod("wget -qO- " + url); got != "you asked for /disks" {
		t.Errorf("the exposed server answered %q", got)
	}

	script := filepath.Join(t.TempDir(), "hello")
	must(t, os.WriteFile(script, []byte("#!/bin/sh\necho hello\n"), 0o600))
	must(t, s.c.AddImage(t.Context(), "lab.invalid/hello:1", map[string]string{"/app/hello": script}))
	kubectl("run", "hello", "--image=lab.invalid/hello:1", "--restart=Never",
		`--overrides={"spec":{"hostNetwork":true,"nodeName":"`+s.Spec.Name+`"}}`, "--command", "/app/hello")
	kubectl("wait", "pod/hello", "--for=jsonpath={.status.phase}=Succeeded", "--timeout="+patience.String())
	if got := kubectl("logs", "hello"); got != "hello" {
		t.Errorf("the added image printed %q", got)
	}
}
