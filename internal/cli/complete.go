package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"unmoor.io/unmoor/internal/render"
	"unmoor.io/unmoor/internal/snapshot"
)

// completionTimeout keeps a dead cluster from freezing the shell.
const completionTimeout = 3 * time.Second

// completeFlag panics on a flag that does not exist, which every test would show.
func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err)
	}
}

func (e *environment) completeKubeFlags(root *cobra.Command) {
	completeFlag(root, "namespace", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completions("", e.namesOf(cmd.Context(), "namespaces", ""), typed)
	})
	completeFlag(root, "context", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		// An unreadable kubeconfig has nothing to offer.
		config, _ := e.kube.ToRawKubeConfigLoader().RawConfig()
		return completions("", slices.Sorted(maps.Keys(config.Contexts)), typed)
	})
}

func (e *environment) completeTargets(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	typeName, _, slashed := strings.Cut(typed, "/")
	prefix := typeName + "/"
	if len(args) > 0 && !strings.Contains(args[0], "/") {
		typeName, prefix = args[0], ""
	} else if !slashed {
		var types []string
		for _, t := range targetTypes() {
			types = append(types, t.short+"/")
		}
		matches, directive := completions("", types, typed)
		return matches, directive | cobra.ShellCompDirectiveNoSpace
	}
	kind, known := kindNamed(typeName)
	if !known || cmd.Flags().Changed("filename") {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	namespace := ""
	if all, _ := cmd.Flags().GetBool("all-namespaces"); !all && isNamespaced(kind) {
		namespace, _, _ = e.kube.ToRawKubeConfigLoader().Namespace()
	}
	return completions(prefix, e.namesOf(cmd.Context(), kind, namespace), typed)
}

func completions(prefix string, names []string, typed string) ([]string, cobra.ShellCompDirective) {
	var matches []string
	for _, name := range names {
		if strings.HasPrefix(prefix+name, typed) {
			matches = append(matches, render.Sanitize(prefix+name))
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

// namesOf returns nothing on any error: a shell has no place to show one.
func (e *environment) namesOf(ctx context.Context, kind snapshot.Kind, namespace string) []string {
	config, err := e.restConfig()
	if err != nil {
		return nil
	}
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil
	}
	resource := schema.GroupVersionResource{Version: "v1", Resource: string(kind)}
	switch kind {
	case snapshot.KindJobs:
		resource.Group = "batch"
	case snapshot.KindDeployments, snapshot.KindStatefulSets:
		resource.Group = "apps"
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	list, err := client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = list.Items[i].Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}
