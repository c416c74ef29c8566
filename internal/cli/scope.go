package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"unmoor.io/unmoor/internal/snapshot"
)

// scopeFlags are -A and -l. With -n and the arguments, they make a scope.
type scopeFlags struct {
	allNamespaces bool
	selector      string
}

// addScopeFlags adds the flags, and completion of TYPE/NAME arguments.
func (e *environment) addScopeFlags(cmd *cobra.Command, f *scopeFlags) {
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "Only pods with these labels, such as app=db")
	completeFlag(cmd, "selector", cobra.NoFileCompletions)
	cmd.ValidArgsFunction = e.completeTargets
}

// liveScope is the question for a cluster: without -n or -A, the context's namespace.
func (e *environment) liveScope(f *scopeFlags, args []string) (snapshot.Scope, error) {
	namespace, _, err := e.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return snapshot.Scope{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return f.scope(namespace, args)
}

func (f *scopeFlags) scope(namespace string, args []string) (snapshot.Scope, error) {
	if f.allNamespaces {
		namespace = ""
	}
	if _, err := labels.Parse(f.selector); err != nil {
		return snapshot.Scope{}, fmt.Errorf("bad selector %q: %w", f.selector, err)
	}
	targets, err := parseTargets(args)
	if err != nil {
		return snapshot.Scope{}, err
	}
	if f.selector != "" && len(targets) > 0 {
		return snapshot.Scope{}, errors.New("give either names or a selector, not both")
	}
	scope := snapshot.Scope{Namespace: namespace, Selector: f.selector, Targets: targets}
	for i := range targets {
		key := &targets[i].Key
		if key.Namespace == "" && isNamespaced(targets[i].Kind) {
			key.Namespace = namespace
		}
		// A node or a volume concerns every namespace.
		if key.Namespace != namespace {
			scope.Namespace = ""
		}
	}
	return scope, nil
}

// targetType is a kind that can be asked about, with kubectl's spellings of it.
type targetType struct {
	kind     snapshot.Kind
	short    string
	synonyms []string
}

func targetTypes() []targetType {
	return []targetType{
		{snapshot.KindPods, "pod", []string{"po"}},
		{snapshot.KindClaims, "pvc", []string{"persistentvolumeclaim", "pvcs"}},
		{snapshot.KindVolumes, "pv", []string{"persistentvolume", "pvs"}},
		{snapshot.KindNodes, "node", []string{"no"}},
		{snapshot.KindDeployments, "deployment", []string{"deploy"}},
		{snapshot.KindStatefulSets, "statefulset", []string{"sts"}},
		{snapshot.KindJobs, "job", nil},
	}
}

// kindNamed also reads the spelling of kubectl's -o name, such as deployment.apps.
func kindNamed(name string) (snapshot.Kind, bool) {
	name, group, _ := strings.Cut(strings.ToLower(name), ".")
	if !slices.Contains([]string{"", "v1", "apps", "v1.apps", "batch", "v1.batch"}, group) {
		return "", false
	}
	for _, t := range targetTypes() {
		if name == string(t.kind) || name == t.short || slices.Contains(t.synonyms, name) {
			return t.kind, true
		}
	}
	return "", false
}

func shortName(kind snapshot.Kind) string {
	for _, t := range targetTypes() {
		if t.kind == kind {
			return t.short
		}
	}
	return string(kind)
}

func isNamespaced(kind snapshot.Kind) bool {
	return kind != snapshot.KindNodes && kind != snapshot.KindVolumes
}

// parseTargets reads "TYPE/NAME...", "TYPE NAME..." or, like kubectl logs, one pod's
// bare name. A name may be NAMESPACE/NAME, as reports spell it.
func parseTargets(args []string) ([]snapshot.Target, error) {
	if len(args) == 0 {
		return nil, nil
	}
	prefix := ""
	if first := args[0]; !strings.Contains(first, "/") {
		_, isType := kindNamed(first)
		switch {
		case len(args) > 1:
			prefix, args = first+"/", args[1:]
		case isType:
			return nil, fmt.Errorf("%q needs a name, as in %s/NAME; leave it out to look at everything", first, first)
		default:
			prefix = "pod/"
		}
	}
	var targets []snapshot.Target
	for _, arg := range args {
		target, err := parseTarget(prefix + arg)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets, nil
}

func parseTarget(arg string) (snapshot.Target, error) {
	parts := strings.Split(arg, "/")
	if len(parts) < 2 || slices.Contains(parts, "") {
		return snapshot.Target{}, fmt.Errorf("%q is not TYPE/NAME; a file or a folder goes after -f", arg)
	}
	kind, known := kindNamed(parts[0])
	if !known {
		return snapshot.Target{}, fmt.Errorf("unknown type %q: use pod, pvc, pv, node, deployment, statefulset or job", parts[0])
	}
	if len(parts) > 3 || len(parts) == 3 && !isNamespaced(kind) {
		return snapshot.Target{}, fmt.Errorf("%q is not TYPE/NAME", arg)
	}
	return snapshot.Target{Kind: kind, Key: snapshot.ParseKey(strings.Join(parts[1:], "/"))}, nil
}

// describeScope puts the question into words.
func describeScope(scope snapshot.Scope) string {
	var names []string
	for _, target := range scope.Targets {
		names = append(names, shortName(target.Kind)+" "+target.Key.String())
	}
	where := "all namespaces"
	switch {
	case len(names) > 0:
		return strings.Join(names, ", ")
	case scope.Namespace != "":
		where = "namespace " + scope.Namespace
	}
	if scope.Selector != "" {
		where += " with labels " + scope.Selector
	}
	return where
}
