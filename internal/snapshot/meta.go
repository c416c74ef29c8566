package snapshot

import (
	"cmp"
	"strings"
	"time"
)

// Key names an object within its kind.
type Key struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// ParseKey reads "namespace/name" or "name".
func ParseKey(text string) Key {
	if namespace, name, found := strings.Cut(text, "/"); found {
		return Key{namespace, name}
	}
	return Key{Name: text}
}

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Name
	}
	return k.Namespace + "/" + k.Name
}

// Compare orders keys by namespace, then name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// Meta is the part of an object's metadata that decisions read.
type Meta struct {
	Namespace       string    `json:"namespace,omitempty"`
	Name            string    `json:"name"`
	UID             string    `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	Created         time.Time `json:"created,omitzero"`
	// Deleted is the deletionTimestamp. For a pod that is the end of its grace period.
	Deleted time.Time         `json:"deleted,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Annotations holds only those that decisions read.
	Annotations map[string]string `json:"annotations,omitempty"`
	Finalizers  []string          `json:"finalizers,omitempty"`
	Owners      []Owner           `json:"owners,omitempty"`
}

// Owner is an owner reference.
type Owner struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid,omitempty"`
	Controller bool   `json:"controller,omitempty"`
}

// Key returns the object's namespace and name.
func (m *Meta) Key() Key { return Key{m.Namespace, m.Name} }

// Metadata gives generic code access to the embedded Meta.
func (m *Meta) Metadata() *Meta { return m }

// Deleting reports whether the object has a deletionTimestamp.
func (m *Meta) Deleting() bool { return !m.Deleted.IsZero() }

// Controller returns the owner that manages the object.
func (m *Meta) Controller() (Owner, bool) {
	for _, owner := range m.Owners {
		if owner.Controller {
			return owner, true
		}
	}
	return Owner{}, false
}

func (m *Meta) links() []link { return nil }
