package mirror

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/trim"
)

// pool hands out one copy of each value that it has seen lately, by the value's text.
type pool[T any] map[string]T

func (p pool[T]) share(text string, value T) T {
	const capacity = 1024
	if known, found := p[text]; found {
		return known
	}
	if len(p) == capacity {
		clear(p)
	}
	p[text] = value
	return value
}

// shareMeta spares the mirror most small maps, which are larger than the objects that have them.
func (m *Mirror) shareMeta(meta *snapshot.Meta) {
	for _, entries := range []*map[string]string{&meta.Labels, &meta.Annotations} {
		if len(*entries) == 0 {
			continue
		}
		// Two maps can have the same text, since an annotation may hold commas.
		if known := m.maps.share(labels.Set(*entries).String(), *entries); labels.Equals(known, *entries) {
			*entries = known
		}
	}
}

func (m *Mirror) trimVolume(full *corev1.PersistentVolume) *snapshot.Volume {
	volume := trim.Volume(full)
	if volume.NodeAffinity != nil {
		if text, err := volume.NodeAffinity.Marshal(); err == nil {
			volume.NodeAffinity = m.affinities.share(string(text), volume.NodeAffinity)
		}
	}
	return volume
}

// sharing is the trimming function, followed by shareMeta.
func sharing[Full any, T row](m *Mirror, trimmed func(Full) T) func(Full) T {
	return func(full Full) T {
		var none T
		object := trimmed(full)
		if object != none {
			m.shareMeta(object.Metadata())
		}
		return object
	}
}
