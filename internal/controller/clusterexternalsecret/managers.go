package clusterexternalsecret

import (
	"encoding/json"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const fieldManager = "inlay"

// managedMetadata is the part of a managedFields entry that lists labels and annotations, each as "f:" and its key.
type managedMetadata struct {
	Metadata struct {
		Labels      map[string]struct{} `json:"f:labels"`
		Annotations map[string]struct{} `json:"f:annotations"`
	} `json:"f:metadata"`
}

func isOurs(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == fieldManager || entry.Manager == v1.OperatorFieldManager
}

func hasMoreMetadata(child, want *v1.ExternalSecret) bool {
	return len(child.Labels) > len(want.Labels) || len(child.Annotations) > len(want.Annotations)
}

// dropOwnMetadata removes the labels and annotations that the parent set and no longer names. A request stays.
func dropOwnMetadata(child, want *v1.ExternalSecret) {
	for _, entry := range child.ManagedFields {
		var managed managedMetadata
		if !isOurs(entry) || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &managed) != nil {
			continue
		}
		drop := func(entries, wanted map[string]string, ours map[string]struct{}) {
			maps.DeleteFunc(entries, func(key, _ string) bool {
				_, isWanted := wanted[key]
				_, isOurs := ours["f:"+key]
				return isOurs && !isWanted && key != v1.AnnotationConfirm && key != v1.AnnotationRegenerate
			})
		}
		drop(child.Labels, want.Labels, managed.Metadata.Labels)
		drop(child.Annotations, want.Annotations, managed.Metadata.Annotations)
	}
}

// lastWriter names the latest field manager of a child that is not this controller.
func lastWriter(child *v1.ExternalSecret) string {
	last := metav1.ManagedFieldsEntry{Manager: "unknown"}
	for _, entry := range child.ManagedFields {
		if !isOurs(entry) && entry.Subresource == "" && !entry.Time.Before(last.Time) {
			last = entry
		}
	}
	return last.Manager
}
