package live_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/live"
)

func TestWhatIsNotAnAPIServerGivesAnError(t *testing.T) {
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"silent":      {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "no answer in time"},
		"wrong site":  {http.NotFound, "does not answer like a working Kubernetes API server"},
		"bad gateway": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }, "does not answer like"},
		"login page":  {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Sign in</html>")) }, "cannot read pods"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(test.handler)
			defer server.Close()
			config := &rest.Config{Host: server.URL}
			if name == "silent" {
				config.Timeout = 50 * time.Millisecond
			}
			source, err := live.New(config)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := source.Read(t.Context(), snapshot.Scope{}); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got error %v, want one with %q", err, test.want)
			}
		})
	}
}
