package cli

import (
	"errors"
	"fmt"
	"slices"

	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/snapshot"
)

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
