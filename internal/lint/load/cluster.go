package load

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"unmoor.io/unmoor/internal/lint"
	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/live"
	"unmoor.io/unmoor/internal/source/manifest"
)

// listing is one resource's objects. A snapshot has no pod templates, so lint lists these itself.
type listing struct {
	apiVersion, resource string
	clusterScoped        bool

	additions []addition
	objects   int
	forbidden bool
}

func listings() []*listing {
	return []*listing{
		{apiVersion: "apps/v1", resource: "deployments"},
		{apiVersion: "apps/v1", resource: "statefulsets"},
		{apiVersion: "apps/v1", resource: "daemonsets"},
		{apiVersion: "apps/v1", resource: "replicasets"},
		{apiVersion: "batch/v1", resource: "cronjobs"},
		{apiVersion: "batch/v1", resource: "jobs"},
		{apiVersion: "argoproj.io/v1alpha1", resource: "rollouts"},
		{apiVersion: "apps.openshift.io/v1", resource: "deploymentconfigs"},
		{apiVersion: "v1", resource: "replicationcontrollers"},
		{apiVersion: "v1", resource: "pods"},
		{apiVersion: "autoscaling/v1", resource: "horizontalpodautoscalers"},
		{apiVersion: "keda.sh/v1alpha1", resource: "scaledobjects"},
		{apiVersion: "v1", resource: "persistentvolumeclaims"},
		{apiVersion: "v1", resource: "persistentvolumes", clusterScoped: true},
		{apiVersion: "storage.k8s.io/v1", resource: "storageclasses", clusterScoped: true},
		{apiVersion: "storage.k8s.io/v1", resource: "csidrivers", clusterScoped: true},
	}
}

// Cluster reads one namespace of a live cluster, or all of them if it is empty.
func Cluster(ctx context.Context, config *rest.Config, namespace string) (*lint.Input, error) {
	source, err := live.New(config)
	if err != nil {
		return nil, err
	}
	in := &lint.Input{Namespace: namespace}
	if in.Cluster, err = source.Read(ctx, snapshot.Scope{Namespace: namespace}); err != nil {
		return nil, err
	}
	if namespace != "" && source.LacksNamespace(ctx, namespace) {
		return nil, fmt.Errorf("there is no namespace %q", namespace)
	}
	all, err := listAll(ctx, config, namespace)
	if err != nil {
		return nil, err
	}
	for _, l := range all {
		in.Objects += l.objects
		for _, add := range l.additions {
			add(in)
		}
		if l.forbidden {
			in.Missing = append(in.Missing, l.resource)
		}
	}
	for _, kind := range []snapshot.Kind{snapshot.KindNodes, snapshot.KindCSINodes, snapshot.KindAttachments} {
		if !in.Cluster.Coverage.Sees(kind) {
			in.Missing = append(in.Missing, string(kind))
		}
	}
	slices.Sort(in.Missing)
	return in, nil
}

func listAll(ctx context.Context, config *rest.Config, namespace string) ([]*listing, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout, config.WarningHandler = -1, cmp.Or(config.Timeout, time.Minute), rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	all := listings()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, l := range all {
		group.Go(func() error { return l.read(ctx, client, namespace) })
	}
	return all, group.Wait()
}

func (l *listing) read(ctx context.Context, client dynamic.Interface, namespace string) error {
	if l.clusterScoped {
		namespace = ""
	}
	resource := client.Resource(schema.FromAPIVersionAndKind(l.apiVersion, "").GroupVersion().WithResource(l.resource)).Namespace(namespace)
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return resource.List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, l.add)
	switch {
	case apierrors.IsForbidden(err):
		// RBAC also forbids what is not installed, and most clusters have none of the optional kinds.
		l.forbidden = !slices.Contains([]string{"rollouts", "deploymentconfigs", "scaledobjects"}, l.resource)
	case err != nil && !apierrors.IsNotFound(err):
		return fmt.Errorf("listing %s: %w", l.resource, err)
	}
	return nil
}

func (l *listing) add(object runtime.Object) error {
	item, ok := object.(*unstructured.Unstructured)
	if !ok {
		return fmt.Errorf("unexpected %T", object)
	}
	item.SetManagedFields(nil)
	add, err := document{Type: manifest.Type{APIVersion: item.GetAPIVersion(), Kind: item.GetKind()}, decode: func(into any) error {
		data, err := item.MarshalJSON()
		if err != nil {
			return err
		}
		return json.Unmarshal(data, into)
	}}.read()
	if l.objects++; add != nil {
		l.additions = append(l.additions, add)
	}
	return err
}
