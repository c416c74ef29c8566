package diagnose_test

import (
	"regexp"
	"strings"
	"testing"

	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/capture"
)

// checkNoPlantedOption allows the planted text only where a program takes it for a value.
func checkNoPlantedOption(t *testing.T, command string) {
	t.Helper()
	words := strings.Fields(command)
	for i, word := range words {
		if strings.HasPrefix(strings.TrimPrefix(word, "'"), "--planted") && words[i-1] != "--" && words[i-1] != "--node-is-off" {
			t.Errorf("a name has become an option: %s", command)
		}
	}
}

func TestNamesNeverBecomeOptions(t *testing.T) {
	names := regexp.MustCompile(`"(name|node|volume|claim|handle|nodeID|pool|imageName)":"`)
	eachRecording(t, func(t *testing.T, r recording) {
		var saved strings.Builder
		if err := capture.Write(&saved, load(t, r.input, nil)); err != nil {
			t.Fatal(err)
		}
		s := load(t, "-", []byte(names.ReplaceAllString(saved.String(), `$0--planted=`)))
		for _, f := range diagnose.Run(s, snapshot.Scope{}).Findings {
			for _, command := range f.Remedy.Commands {
				checkNoPlantedOption(t, command)
			}
		}
	})
}

func TestMachineIDsNeverBecomeOptions(t *testing.T) {
	for _, cloud := range []string{"aws", "gce", "azure", "digitalocean", "hcloud", "openstack", "linode", "packet", "vsphere"} {
		for _, id := range []string{"--planted", "--planted/--planted/--planted"} {
			command, _ := diagnose.PowerCheck(snapshot.Machine{ProviderID: cloud + "://" + id}, snapshot.Disk{})
			checkNoPlantedOption(t, command)
		}
	}
}
