package files

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/manifest"
)

// place is what a file's path says of its content.
type place struct {
	// kind is empty if the path names none.
	kind     snapshot.Kind
	itemKind string
	// namespace is only a guess unless bundled is set.
	namespace string
	// bundled is set within a must-gather or a troubleshoot bundle, where a
	// file or folder holds every object of its kind and namespace.
	bundled bool
	// failure is set for the file in which troubleshoot says that it could not read the kind.
	failure bool
}

// placeOf recognises these, with any extension:
//
//	cluster-resources/<kind>, <kind>/<namespace>, <kind>-errors    troubleshoot
//	namespaces/<namespace>/<group>/<kind>, <kind>/<name>           must-gather
//	cluster-scoped-resources/<group>/<kind>, <kind>/<name>         must-gather
//	<namespace>/<kind>, <kind>                                     cluster-info dump
func placeOf(file string) place {
	file = manifest.Uncompressed(filepath.ToSlash(file))
	parts := strings.Split(strings.TrimSuffix(file, path.Ext(file)), "/")
	for i := len(parts) - 2; i >= max(0, len(parts)-5); i-- {
		switch rest := parts[i+1:]; {
		case parts[i] == "cluster-resources":
			return inTroubleshoot(rest)
		case parts[i] == "cluster-scoped-resources" && len(rest) >= 2:
			return inMustGather("", rest[0], rest[1])
		case parts[i] == "namespaces" && len(rest) >= 3 && isGroupFolder(rest[1]):
			return inMustGather(rest[0], rest[1], rest[2])
		}
	}
	p := named(parts[len(parts)-1])
	if len(parts) > 1 {
		p.namespace = parts[len(parts)-2]
	}
	return p
}

func inTroubleshoot(parts []string) place {
	name, failure := strings.CutSuffix(parts[0], "-errors")
	p := named(name)
	if len(parts) == 2 {
		namespace, failed := strings.CutSuffix(parts[1], "-errors")
		p.namespace, failure = namespace, failure || failed
	}
	p.bundled, p.failure = true, failure
	return p
}

func isGroupFolder(name string) bool {
	return name == "core" || name == "apps" || name == "batch" || strings.Contains(name, ".")
}

func inMustGather(namespace, group, plural string) place {
	var p place
	switch group {
	case "core", "apps", "batch", "storage.k8s.io", "coordination.k8s.io", "events.k8s.io":
		p = named(plural)
	}
	p.namespace, p.bundled = namespace, true
	return p
}

func named(name string) place {
	switch name {
	case "pvs":
		name = string(snapshot.KindVolumes)
	case "pvcs":
		name = string(snapshot.KindClaims)
	case "storage-classes":
		name = string(snapshot.KindStorageClasses)
	}
	for _, r := range knownResources() {
		if string(r.plural) == name && r.plural != snapshot.KindRookRecords {
			return place{kind: r.plural, itemKind: r.kind}
		}
	}
	return place{}
}

// failureKind stands for the content of a troubleshoot errors file.
const failureKind = "CollectionFailure"

// typeOfFile serves older troubleshoot bundles, whose files are bare arrays with no kinds.
func typeOfFile(file string) manifest.Type {
	p := placeOf(file)
	if p.failure && p.kind != "" {
		return manifest.Type{Kind: failureKind}
	}
	return manifest.Type{Kind: p.itemKind}
}

// isIrrelevant keeps a bundle's Secrets unopened, and saves reading its other large parts.
func isIrrelevant(file string) bool {
	if !strings.Contains(file, "namespaces/") && !strings.Contains(file, "-resources/") {
		return false
	}
	p := placeOf(file)
	return p.bundled && p.kind == "" && !slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool {
		return strings.Contains(part, "rook.io")
	})
}
