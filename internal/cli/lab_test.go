//go:build lab

package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/restore"
	"unmoor.io/unmoor/lab/tools"
)

// TestLiveScripts runs against a real API server that holds the recording of a dead node.
func TestLiveScripts(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c := lab.Start(t, lab.APIOnly())
	for _, command := range []string{
		"create namespace shop",
		"create role developer -n shop --verb=get,list --resource=pods,pvc,events,deployments,replicasets,statefulsets,jobs",
		"create rolebinding developer -n shop --role=developer --user=developer",
	} {
		_, err := c.Kubectl(t.Context(), strings.Fields(command)...)
		check(err)
	}
	recording, err := os.ReadFile("../../testdata/cases/ebs-node-down/cluster.yaml")
	check(err)
	_, err = restore.List(t.Context(), c, recording)
	check(err)
	developer, err := c.User("developer")
	check(err)

	// The server answers a token that it does not know just as it answers an expired one.
	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	check(err)
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &api.AuthInfo{Token: "expired"}
	}
	expired := filepath.Join(t.TempDir(), "kubeconfig")
	check(clientcmd.WriteToFile(*config, expired))

	params := scriptParams("testdata/live",
		"KUBECONFIG="+c.Kubeconfig, "DEVELOPER="+developer.Kubeconfig, "EXPIRED="+expired, "KUBECTL="+tools.Must(t, "kubectl"))
	params.Cmds["same-findings"] = sameFindings
	testscript.Run(t, params)
}

// same-findings FILE FILE compares two reports, but for the ages in their prose.
func sameFindings(ts *testscript.TestScript, _ bool, args []string) {
	var gists [2]string
	for i := range gists {
		var report v1alpha1.Report
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[i])), &report))
		gists[i] = gistOf(report)
	}
	if gists[0] != gists[1] {
		ts.Fatalf("the findings differ:\n%s\n%s", gists[0], gists[1])
	}
}
