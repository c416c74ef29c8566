package cli

import (
	"bytes"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

func TestDemosAreTheirRecordings(t *testing.T) {
	output := func(args ...string) string {
		var out bytes.Buffer
		e := &environment{program: "unmoor", out: &out, errOut: io.Discard, kube: genericclioptions.NewConfigFlags(true)}
		root := newRootCommand(e)
		root.SetArgs(args)
		if err := root.ExecuteContext(t.Context()); e.exitCode(t.Context(), err) == exitFailed {
			t.Fatalf("%v: %v", args, err)
		}
		return out.String()
	}
	for _, d := range demos() {
		want := output("diagnose", "-o", "json", "-f", "../../testdata/cases/"+d.recording+"/cluster.yaml")
		if diff := cmp.Diff(want, output("demo", "-o", "json", d.name)); diff != "" {
			t.Errorf("%s is stale; run make demos (-recording +demo):\n%s", d.name, diff)
		}
	}
}
