package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"unmoor.io/unmoor/internal/shell"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/tools"
)

// playground is the scenario that a new lab starts with.
const playground = "play"

func sayEnvironment(c *lab.Cluster, say printer) {
	say("export KUBECONFIG=%s", shell.Quote(c.Kubeconfig))
	say(`export PATH=%s:"$PATH"`, shell.Quote(c.Bin()+":"+filepath.Join(tools.Dir(), "bin")))
	say(". %s", shell.Quote(cloudFile(c, playground)))
}

// cloudFile is a script that points the cloud SDKs at a namespace's fake account. Without
// one they would take the person's real credentials, or look for a metadata service.
func cloudFile(c *lab.Cluster, namespace string) string {
	return filepath.Join(c.Dir, namespace+".env")
}

func writeCloudFile(c *lab.Cluster, namespace string, env []string) error {
	var script strings.Builder
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&script, "export %s=%s\n", name, shell.Quote(value))
	}
	return os.WriteFile(cloudFile(c, namespace), []byte(script.String()), 0o600)
}
