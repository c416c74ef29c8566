//go:build lab

package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"unmoor.io/unmoor/internal/provider/fakeapi"
	"unmoor.io/unmoor/lab/tools"
)

const quickIncident = "gce-rollout-deadlock"

// commandVariable makes the test binary play the command.
const commandVariable = "LAB_TEST_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(commandVariable) != "" {
		main()
		return
	}
	m.Run()
}

// session is a lab whose socket and files are all in one folder.
type session struct {
	t   *testing.T
	dir string
}

func newSession(t *testing.T) session {
	t.Parallel()
	s := session{t, t.TempDir()}
	t.Cleanup(func() { s.want(true, "No lab is up", "down") })
	return s
}

func (s session) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append(args, "--socket", filepath.Join(s.dir, "socket"))...)
	cmd.Env = append(os.Environ(), commandVariable+"=1", "TMPDIR="+s.dir)
	return cmd
}

func (s session) want(success bool, pattern string, args ...string) []string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	match := regexp.MustCompile(pattern).FindStringSubmatch(string(out))
	if (err == nil) != success || match == nil {
		s.t.Fatalf("%s: %v, and want %q in:\n%s", args, err, pattern, out)
	}
	return match
}

func (s session) wantNothingLeft() {
	s.t.Helper()
	if left, err := os.ReadDir(s.dir); err != nil || len(left) > 0 {
		s.t.Errorf("left behind: %v, %v", left, err)
	}
}

// wantOnlyFakeClouds checks that the script gives every cloud a key, and an API that is up on loopback.
func (s session) wantOnlyFakeClouds(script string) {
	s.t.Helper()
	source := exec.Command("/bin/sh", "-ec", `. "$0"; env`, script)
	source.Env = []string{"AWS_EC2_METADATA_DISABLED=false"}
	env, err := source.Output()
	if err != nil || !strings.Contains(string(env), "AWS_EC2_METADATA_DISABLED=true") {
		s.t.Fatalf("%s: %v\n%s", script, err, env)
	}
	for endpoint, key := range map[string]string{
		"AWS_ENDPOINT_URL_EC2":                    "AWS_ACCESS_KEY_ID",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE": "CLOUDSDK_AUTH_ACCESS_TOKEN",
		"DIGITALOCEAN_API_URL":                    "DIGITALOCEAN_ACCESS_TOKEN",
		"PACKET_API_URL":                          "PACKET_API_KEY",
	} {
		url := regexp.MustCompile(endpoint + `=(http://127\.0\.0\.1:\d+)`).FindSubmatch(env)
		if url == nil || !strings.Contains(string(env), key+"="+fakeapi.Token) {
			s.t.Fatalf("no fake %s or %s in:\n%s", endpoint, key, env)
		}
		response, err := http.Get(string(url[1]))
		if err != nil {
			s.t.Fatal(err)
		}
		response.Body.Close()
	}
}

func TestUpStageDown(t *testing.T) {
	s := newSession(t)
	s.want(false, "no lab is up", "status")
	up := s.want(true, `export KUBECONFIG=(\S+)\n.*\n\. (\S+)`, "up")
	kubeconfig := up[1]
	s.wantOnlyFakeClouds(up[2])
	s.want(false, "already up", "up")

	s.want(true, quickIncident, "list")
	s.want(false, "no incident named", "stage", "nonsense")
	staged := s.want(true, `\. (\S+)\n +unmoor diagnose -n (\S+)`, "stage", quickIncident)
	s.wantOnlyFakeClouds(staged[1])
	namespace := staged[2]
	pods, err := exec.Command(tools.Must(t, "kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", t.TempDir(), "get", "pods", "-n", namespace).CombinedOutput()
	// The pod shows as Pending until its kubelet has first reported on it.
	if err != nil || !regexp.MustCompile(`0/1 +(Pending|ContainerCreating)`).Match(pods) {
		t.Errorf("no pod is stuck: %v\n%s", err, pods)
	}

	s.want(false, "no machine named", "node", "nonsense", "reboot")
	s.want(false, "choose from .*power-off", "node", "play-a", "nonsense")
	s.want(true, "", "node", "play-a", "power-off")
	s.want(true, `(?s)off +\S+ +play-a.*no second writer`, "status")

	s.want(true, "gone", "down")
	s.wantNothingLeft()
}

func TestInterruptedUpLeavesNothing(t *testing.T) {
	s := newSession(t)
	up := s.command("up")
	stdout, err := up.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	up.Stderr = up.Stdout
	if err := up.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(stdout)
	if line, err := output.ReadString('\n'); !strings.HasPrefix(line, "Starting") {
		t.Fatalf("up said %q, %v", line, err)
	}
	if err := up.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(output)
	if err := up.Wait(); err == nil || !strings.Contains(string(rest), "interrupted") {
		t.Errorf("up ended with %v: %s", err, rest)
	}
	s.wantNothingLeft()
}
