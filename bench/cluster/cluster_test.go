package cluster_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"unmoor.io/unmoor/bench/cluster"
)

func TestYAMLIsWhatKubectlWouldPrint(t *testing.T) {
	size := cluster.Size{Nodes: 3, Pods: 40, Volumes: 20}
	var asJSON, asYAML bytes.Buffer
	if err := errors.Join(size.WriteJSON(&asJSON), size.WriteYAML(&asYAML)); err != nil {
		t.Fatal(err)
	}
	want, err := yaml.JSONToYAML(asJSON.Bytes())
	if diff := cmp.Diff(string(want), asYAML.String()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
