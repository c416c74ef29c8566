//go:build lab

package live_test

import (
	"net/http"
	"os"
	"testing"

	"k8s.io/client-go/rest"

	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/live"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/restore"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// load puts a recording into the cluster until the test ends.
func load(t *testing.T, c *lab.Cluster, path string) {
	t.Helper()
	remove := must(restore.List(t.Context(), c, must(os.ReadFile(path))(t)))(t)
	t.Cleanup(func() {
		if err := remove(); err != nil {
			t.Error(err)
		}
	})
}

func read(t *testing.T, config *rest.Config, scope snapshot.Scope) *snapshot.Snapshot {
	t.Helper()
	return must(must(live.New(config))(t).Read(t.Context(), scope))(t)
}

func about(kind snapshot.Kind, name string) snapshot.Scope {
	key := snapshot.ParseKey(name)
	return snapshot.Scope{Namespace: key.Namespace, Targets: []snapshot.Target{{Kind: kind, Key: key}}}
}

// firstOf returns a question about the table's first object, if it has one.
func firstOf[T snapshot.Object](kind snapshot.Kind, table *snapshot.Table[T]) []snapshot.Scope {
	if table.Len() == 0 {
		return nil
	}
	return []snapshot.Scope{about(kind, keys(table)[0])}
}

func keys[T snapshot.Object](table *snapshot.Table[T]) []string {
	var names []string
	for _, object := range table.All() {
		names = append(names, object.Key().String())
	}
	return names
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// through returns a config whose requests pass through the function.
func through(config *rest.Config, f func(*http.Request, http.RoundTripper) (*http.Response, error)) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) { return f(r.Clone(r.Context()), next) })
	})
	return config
}
