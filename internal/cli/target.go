package cli

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.io/unmoor/internal/snapshot"
)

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
