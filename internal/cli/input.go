package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/files"
	"unmoor.io/unmoor/internal/source/live"
)

// inputFlags say where a snapshot comes from and what is asked of it.
type inputFlags struct {
	scope     scopeFlags
	providers providerFlags
	paths     []string
	at        string
}

func (e *environment) addInputFlags(cmd *cobra.Command, f *inputFlags) {
	e.addScopeFlags(cmd, &f.scope)
	f.providers.add(cmd)
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "Read a file, folder or archive instead of the cluster; - is stdin; repeatable")
	cmd.Flags().StringVar(&f.at, "at", "", "With -f, the time to take as now, such as 2026-01-05T10:08:00Z")
}

// observe returns a snapshot whose Scope is the question, and whose targets exist.
func (e *environment) observe(ctx context.Context, f *inputFlags, args []string) (*snapshot.Snapshot, error) {
	if len(f.paths) > 0 {
		return e.readFiles(ctx, f, args)
	}
	c, err := e.openCluster(f, args)
	if err != nil {
		return nil, err
	}
	return c.observe(ctx)
}

func (e *environment) readFiles(ctx context.Context, f *inputFlags, args []string) (*snapshot.Snapshot, error) {
	scope, err := f.scope.scope(*e.kube.Namespace, args)
	if err != nil {
		return nil, err
	}
	at, err := parseTime(f.at)
	if err != nil {
		return nil, err
	}
	var bytesRead atomic.Int64
	options := files.Options{Progress: func(_ string, bytes int64) { bytesRead.Store(bytes) }}
	stop := e.showProgress(func() string {
		if megabytes := bytesRead.Load() / 1e6; megabytes > 0 {
			return fmt.Sprintf("Reading: %d MB", megabytes)
		}
		return ""
	})
	snap, err := interruptibly(ctx, func() (*snapshot.Snapshot, error) { return files.Read(ctx, f.paths, e.in, options) })
	stop()
	if err != nil {
		return nil, err
	}
	if !at.IsZero() {
		snap.At = at
	}
	if err := narrow(snap, scope); err != nil {
		return nil, err
	}
	if err := checkPods(snap); err != nil {
		return nil, err
	}
	return snap, diagnose.Resolve(snap, snap.Scope)
}

func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("--at %q is not a time such as 2026-01-05T10:08:00Z", text)
}

// narrow puts the question to a snapshot from files. A capture answers its own
// question by default, and refuses one that it was not taken for.
func narrow(snap *snapshot.Snapshot, scope snapshot.Scope) error {
	taken := snap.Scope
	if scope.IsZero() || len(scope.Targets) == 0 && scope.Selector == "" && scope.Namespace == taken.Namespace {
		return nil
	}
	inside := func(namespace string) bool {
		return len(taken.Targets) == 0 && (taken.Namespace == "" || namespace == taken.Namespace)
	}
	if scope.Namespace == "" && len(taken.Targets) == 0 {
		scope.Namespace = taken.Namespace
	}
	covered := len(scope.Targets) > 0 || inside(scope.Namespace)
	for _, target := range scope.Targets {
		namespace := target.Key.Namespace
		if namespace == "" && isNamespaced(target.Kind) {
			namespace = taken.Namespace
		}
		covered = covered && (inside(namespace) || slices.ContainsFunc(taken.Targets, func(t snapshot.Target) bool {
			return t.Kind == target.Kind && t.Key.Name == target.Key.Name && (target.Key.Namespace == "" || t.Key == target.Key)
		}))
	}
	if !covered {
		return fmt.Errorf("this capture holds only %s, so it cannot answer for %s", describeScope(taken), describeScope(scope))
	}
	snap.Scope = scope
	return nil
}

// checkPods refuses input that has no pods to judge by: silence about it would read as health.
func checkPods(snap *snapshot.Snapshot) error {
	pods := snap.Coverage[snapshot.KindPods]
	switch namespace := snap.Scope.Namespace; {
	case !pods.Everywhere && len(pods.Namespaces) == 0 && snap.Pods.Len() == 0:
		return errors.New("the input has no pods; add them, as in: kubectl get pods,pvc,pv,volumeattachments,nodes,events -A -o yaml")
	case namespace != "" && len(snap.Scope.Targets) == 0 && !snap.Coverage.SeesIn(snapshot.KindPods, namespace) && countIn(snap.Pods, namespace) == 0:
		return fmt.Errorf("the input has no pods of namespace %q", namespace)
	}
	return nil
}

// cluster is a live cluster, its providers, and the question for them.
type cluster struct {
	e       *environment
	scope   snapshot.Scope
	source  *live.Source
	backend provider.Backend
	objects atomic.Int64
}

func (e *environment) openCluster(f *inputFlags, args []string) (*cluster, error) {
	if f.at != "" {
		return nil, errors.New("--at goes with -f: a live cluster can only be read now")
	}
	if _, err := f.scope.scope("", args); err != nil {
		return nil, err
	}
	source, err := e.liveSource()
	if err != nil {
		return nil, err
	}
	scope, err := e.liveScope(&f.scope, args)
	if err != nil {
		return nil, err
	}
	c := &cluster{e: e, scope: scope, source: source}
	source.Progress = func(objects int) { c.objects.Store(int64(objects)) }
	if !f.providers.disabled {
		c.backend = e.backend(&f.providers, source.Now)
	}
	return c, nil
}

func (c *cluster) observe(ctx context.Context) (*snapshot.Snapshot, error) {
	c.objects.Store(0)
	stop := c.e.showProgress(func() string {
		if objects := c.objects.Load(); objects > 0 {
			return fmt.Sprintf("Reading the cluster: %d objects", objects)
		}
		return ""
	})
	snap, err := c.source.Read(ctx, c.scope)
	stop()
	if errors.Is(err, live.ErrPodsUnreadable) && c.scope.Namespace == "" {
		return nil, fmt.Errorf("%w\nIf your rights end at a namespace, ask about that one with -n", err)
	} else if err != nil {
		return nil, err
	}
	if err := diagnose.Resolve(snap, c.scope); err != nil {
		return nil, err
	}
	if c.backend != nil {
		stop = c.e.showProgress(func() string { return "Asking providers; --no-provider skips this" })
		c.backend.Ask(ctx, diagnose.Questions(snap, c.scope), snap)
		stop()
	}
	return snap, ctx.Err()
}
