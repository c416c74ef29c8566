package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/snapshot"
)

var update = flag.Bool("update", false, "rewrite the expected output")

func TestMain(m *testing.M) {
	run := func() {
		os.Exit(Main(func(options provider.Options) provider.Backend {
			return poweredOff{provider.NewSet(options)}
		}))
	}
	testscript.Main(m, map[string]func(){"unmoor": run, "kubectl-unmoor": run, "kubectl_complete-unmoor": run})
}

// poweredOff stands in for the clouds: it announces that it was asked, and says that every machine is off.
type poweredOff struct{ provider.Backend }

func (poweredOff) Ask(_ context.Context, questions snapshot.Questions, snap *snapshot.Snapshot) {
	fmt.Fprintln(os.Stderr, "the provider was asked")
	for _, machine := range questions.Machines {
		answer := snapshot.Answer{Provider: "test-cloud", Asked: snap.At, Detail: "stopped"}
		snap.Machines[machine.Key()] = snapshot.MachineFact{Answer: answer, Power: snapshot.Off}
	}
}

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams("testdata/script")) }

// scriptParams gives scripts the recordings in $CASES, and a home with no kubeconfig.
func scriptParams(dir string, env ...string) testscript.Params {
	return testscript.Params{
		Dir: dir, UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(e *testscript.Env) error {
			cases, err := filepath.Abs("../../testdata/cases")
			e.Vars = append(append(e.Vars, "CASES="+cases, "HOME="+e.WorkDir), env...)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "closed-port": closedPort, "private": private, "await": await,
		},
	}
}

// exits CODE PROGRAM [ARG...] is exec for a given exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// closed-port VAR sets the variable to a loopback address that has just stopped listening.
func closedPort(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv(args[0], listener.Addr().String())
	ts.Check(listener.Close())
}

// private FILE checks that only the owner can read the file.
func private(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if info.Mode().Perm() != 0o600 {
		ts.Fatalf("%s has mode %s", args[0], info.Mode())
	}
}

// await FILE PATTERN waits for a background command to write a match.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if content, _ := os.ReadFile(ts.MkAbs(args[0])); regexp.MustCompile(args[1]).Match(content) {
			return
		}
	}
	ts.Fatalf("%s never had %q:\n%s", args[0], args[1], ts.ReadFile(args[0]))
}
