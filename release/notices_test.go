package main

import (
	"strings"
	"testing"
)

func TestNoticesCoverWhatIsLinked(t *testing.T) {
	text, err := notices(platform{"linux", "amd64"}, "../cmd/unmoor")
	if err != nil {
		t.Fatal(err)
	}
	for module, want := range map[string]bool{"github.com/spf13/cobra": true, "k8s.io/client-go": true, "pgregory.net/rapid": false} {
		if got := strings.Contains(string(text), "======== "+module+" "); got != want {
			t.Errorf("%s is listed: %t", module, got)
		}
	}
}
