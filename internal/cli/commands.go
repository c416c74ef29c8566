package cli

import (
	"strings"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/shell"
)

// adaptCommands makes the suggested commands work as pasted: under our own name, and
// on the cluster that was diagnosed rather than on whichever context is current.
func (e *environment) adaptCommands(report *v1alpha1.Report) {
	var connection []string
	for _, flag := range []struct{ name, value string }{
		{"--kubeconfig", *e.kube.KubeConfig}, {"--context", *e.kube.Context},
		{"--cluster", *e.kube.ClusterName}, {"--server", *e.kube.APIServer}, {"--user", *e.kube.AuthInfoName},
	} {
		if flag.value != "" {
			connection = append(connection, shell.Command(flag.name, flag.value))
		}
	}
	for _, finding := range report.Findings {
		for i, command := range finding.Remedy.Commands {
			program, rest, _ := strings.Cut(command, " ")
			if program == "unmoor" {
				program = e.program
			} else if program != "kubectl" {
				continue
			}
			finding.Remedy.Commands[i] = strings.Join(append(append([]string{program}, connection...), rest), " ")
		}
	}
}
