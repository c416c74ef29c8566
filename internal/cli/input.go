package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/files"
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
	if os.Getenv("GOGC") == "" {
		// A large dump makes garbage quickly, and by default the heap would double before it is collected.
		debug.SetGCPercent(25)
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
	taken := snap.Scope
	if err := narrow(snap, scope); err != nil {
		return nil, err
	}
	if err := checkPods(snap, taken); err != nil {
		return nil, err
	}
	return snap, checkTargets(snap)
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
func checkPods(snap *snapshot.Snapshot, taken snapshot.Scope) error {
	pods := snap.Coverage[snapshot.KindPods]
	switch namespace := snap.Scope.Namespace; {
	case !pods.Everywhere && len(pods.Namespaces) == 0 && snap.Pods.Len() == 0 && !stuckWithoutPods(snap):
		return errors.New("the input has no pods; add them, as in: kubectl get pods,pvc,pv,volumeattachments,nodes,events -A -o yaml")
	case len(snap.Scope.Targets) > 0:
	case namespace != taken.Namespace && !mentions(snap, namespace):
		return fmt.Errorf("the input has nothing in namespace %q; leave out -n to look at all of it", namespace)
	case namespace != "" && !snap.Coverage.SeesIn(snapshot.KindPods, namespace) && countIn(snap.Pods, namespace) == 0 && !stuckWithoutPods(snap):
		return fmt.Errorf("the input has no pods of namespace %q", namespace)
	}
	return nil
}

// stuckWithoutPods reports whether the input may truly have no pods, and shows a fault
// all the same, such as a detach that still fails after its workload was deleted.
func stuckWithoutPods(snap *snapshot.Snapshot) bool {
	for workload := range snap.Workloads.Unordered() {
		if workload.Kind != "Job" && workload.Replicas > 0 && within(snap.Scope.Namespace, workload.Namespace) {
			return false
		}
	}
	return verdictError(diagnose.Run(snap, snap.Scope)) != nil
}

func within(asked, namespace string) bool { return asked == "" || asked == namespace }

// checkTargets refuses a target that does not exist, and one that nothing readable names.
func checkTargets(snap *snapshot.Snapshot) error {
	if err := diagnose.Resolve(snap, snap.Scope); err != nil {
		return err
	}
	for _, target := range snap.Scope.Targets {
		// A workload's pods can be diagnosed without it.
		if !slices.Contains([]snapshot.Kind{snapshot.KindPods, snapshot.KindClaims, snapshot.KindVolumes, snapshot.KindNodes}, target.Kind) {
			continue
		}
		assumed := *snap
		assumed.Coverage = snapshot.Coverage{target.Kind: {Everywhere: true}}
		if err := diagnose.Resolve(&assumed, snapshot.Scope{Namespace: snap.Scope.Namespace, Targets: []snapshot.Target{target}}); err != nil {
			return fmt.Errorf("could not read all %s, and in what I could: %w", target.Kind, err)
		}
	}
	return nil
}

// mentions reports whether anything that diagnosis starts from is in the namespace, if one is named.
func mentions(snap *snapshot.Snapshot, namespace string) bool {
	for volume := range snap.Volumes.Unordered() {
		if volume.Claim.Namespace == namespace {
			return true
		}
	}
	return namespace == "" || countIn(snap.Pods, namespace)+countIn(snap.Claims, namespace) > 0
}
