// Package restore puts saved objects into a lab cluster's etcd, as a backup would.
// The API server then serves them with their UIDs, timestamps and status intact,
// which creating them could not do. Use it on a cluster with no controllers.
package restore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"unmoor.io/unmoor/lab"
)

// batch stays under etcd's limits of 128 operations and 1.5 MiB per transaction.
const batch = 64

// operation is one step of a transaction in etcd's JSON API.
type operation struct {
	Put    *entry `json:"requestPut,omitempty"`
	Delete *entry `json:"requestDeleteRange,omitempty"`
}

type entry struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value,omitempty"`
}

// List stores the items of a List in JSON or YAML, and returns a function that removes them.
func List(ctx context.Context, c *lab.Cluster, data []byte) (remove func() error, err error) {
	if !json.Valid(data) {
		if data, err = yaml.YAMLToJSON(data); err != nil {
			return nil, err
		}
	}
	var list struct{ Items []json.RawMessage }
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, err
	}
	objects := make([]runtime.Object, len(list.Items))
	for i, item := range list.Items {
		objects[i], err = runtime.Decode(scheme.Codecs.UniversalDeserializer(), item)
		if runtime.IsNotRegisteredError(err) {
			objects[i], err = runtime.Decode(unstructured.UnstructuredJSONScheme, item)
		}
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return Objects(ctx, c, objects)
}

// Objects is List for objects that have their kind set. It clears their resourceVersions.
func Objects(ctx context.Context, c *lab.Cluster, objects []runtime.Object) (remove func() error, err error) {
	var puts, deletes []operation
	for i, object := range objects {
		stored, err := encode(object)
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", i, err)
		}
		puts, deletes = append(puts, operation{Put: stored}), append(deletes, operation{Delete: &entry{Key: stored.Key}})
	}
	return func() error { return commit(c.Context(), c, deletes) }, commit(ctx, c, puts)
}

// encode gives an object the key and the encoding that the API server would.
func encode(object runtime.Object) (*entry, error) {
	codec, prefix := runtime.Encoder(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)), "/registry"
	kind := object.GetObjectKind().GroupVersionKind()
	if _, custom := object.(*unstructured.Unstructured); custom {
		codec, prefix = unstructured.UnstructuredJSONScheme, path.Join(prefix, kind.Group)
	}
	metadata, err := meta.Accessor(object)
	if err != nil {
		return nil, err
	}
	metadata.SetResourceVersion("")
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	if resource.Resource == "nodes" {
		resource.Resource = "minions"
	}
	value, err := runtime.Encode(codec, object)
	return &entry{[]byte(path.Join(prefix, resource.Resource, metadata.GetNamespace(), metadata.GetName())), value}, err
}

func commit(ctx context.Context, c *lab.Cluster, operations []operation) error {
	client := &http.Client{Transport: &http.Transport{DialContext: c.Dial}}
	defer client.CloseIdleConnections()
	for chunk := range slices.Chunk(operations, batch) {
		body, err := json.Marshal(map[string][]operation{"success": chunk})
		if err != nil {
			return err
		}
		// The address is inside the cluster's own network namespace.
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://127.0.0.1:2379/v3/kv/txn", bytes.NewReader(body))
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		reply, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("etcd refused the objects: %s", reply)
		}
	}
	return nil
}
