package trim

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"unmoor.io/unmoor/internal/snapshot"
)

// IsRookRecord reports whether the type is the lock record of Rook's flex driver.
func IsRookRecord(apiVersion, kind string) bool {
	return strings.HasPrefix(apiVersion, "rook.io/") && (kind == "Volume" || kind == "VolumeAttachment")
}

// RookRecord trims a volumes.rook.io object, or its forerunner volumeattachments.rook.io.
func RookRecord(record *unstructured.Unstructured) *snapshot.RookRecord {
	trimmed := &snapshot.RookRecord{
		Meta: identity(&metav1.ObjectMeta{
			Namespace:         record.GetNamespace(),
			Name:              record.GetName(),
			UID:               record.GetUID(),
			ResourceVersion:   record.GetResourceVersion(),
			CreationTimestamp: record.GetCreationTimestamp(),
			DeletionTimestamp: record.GetDeletionTimestamp(),
		}),
		Resource: "volumes",
	}
	if record.GetKind() == "VolumeAttachment" {
		trimmed.Resource = "volumeattachments"
	}
	entries, _ := record.Object["attachments"].([]any)
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		text := func(name string) string {
			value, _ := fields[name].(string)
			return value
		}
		readOnly, _ := fields["readOnly"].(bool)
		trimmed.Entries = append(trimmed.Entries, snapshot.RookEntry{
			Node:         text("node"),
			PodNamespace: text("podNamespace"),
			PodName:      text("podName"),
			MountDir:     text("mountDir"),
			ReadOnly:     readOnly,
		})
	}
	return trimmed
}
