package labtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"unmoor.io/unmoor/api/v1alpha1"
)

// buildUnmoor builds into the checkout, where Go does not link again what is up to date.
func buildUnmoor() (string, error) {
	if program := os.Getenv("UNMOOR_BINARY"); program != "" {
		return filepath.Abs(program)
	}
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	bin := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), "bin", "lab")
	if err := os.MkdirAll(bin, 0o750); err != nil {
		return "", err
	}
	// The lock keeps the tests of other packages from linking it at the same time.
	program := filepath.Join(bin, "unmoor")
	build := exec.Command("flock", "--close", bin, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "unmoor.io/unmoor/cmd/unmoor")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building unmoor: %w\n%s", err, out)
	}
	return program, nil
}

// Binary returns the path of unmoor: $UNMOOR_BINARY, or else built from this checkout.
func (l *Lab) Binary(t testing.TB) string {
	t.Helper()
	program, err := l.build()
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// startDeadEnd serves as a proxy that forwards nothing.
func startDeadEnd(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the lab reaches nothing outside itself", http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Environ returns an environment with the cluster's kubeconfig and nothing of
// the caller's: no credentials, no programs, each SDK's search for a metadata
// service switched off, and a proxy that refuses whatever is not loopback.
func (l *Lab) Environ(t testing.TB) []string {
	home := t.TempDir()
	return []string{
		"KUBECONFIG=" + l.Kubeconfig, "HOME=" + home, "PATH=" + home, "USER=tester",
		"HTTP_PROXY=" + l.deadEnd, "HTTPS_PROXY=" + l.deadEnd,
		"AWS_EC2_METADATA_DISABLED=true",
		"GOOGLE_APPLICATION_CREDENTIALS=" + filepath.Join(home, "absent.json"),
		"GCE_METADATA_HOST=" + strings.TrimPrefix(l.deadEnd, "http://"),
		"AZURE_TOKEN_CREDENTIALS=EnvironmentCredential",
	}
}

// Command returns unmoor, not yet started, in the scenario's environment and an empty folder.
func (s *Scenario) Command(args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), s.lab.Binary(s.t), args...)
	cmd.Env, cmd.Dir = s.Env, s.t.TempDir()
	return cmd
}

// Result is how a run of unmoor ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Unmoor runs the program to its end, and logs what it printed.
func (s *Scenario) Unmoor(args ...string) Result {
	s.t.Helper()
	result := s.run(args...)
	s.t.Logf("unmoor %s: exit %d\n%s%s", strings.Join(args, " "), result.Code, result.Stdout, result.Stderr)
	return result
}

func (s *Scenario) run(args ...string) Result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		s.Must(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Diagnose runs `unmoor diagnose` on the scenario's namespace.
func (s *Scenario) Diagnose(args ...string) v1alpha1.Report {
	s.t.Helper()
	result := s.run(append([]string{"diagnose", "-o", "json", "-n", s.Namespace}, args...)...)
	var report v1alpha1.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.Code > 1 {
		s.t.Fatalf("unmoor diagnose: exit %d, %v\n%s%s", result.Code, err, result.Stdout, result.Stderr)
	}
	return report
}
