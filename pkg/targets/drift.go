package targets

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/tracking"
)

// Observation shows drift in a target without a read of any store. It is zero for a target that does not exist.
// Its bytes hold the target's values, so only keyed hashes of them may be stored.
type Observation struct {
	// Marked means that the target bears the marks of a sync, and has the data that they vouch for.
	// It is all there is to go by where an earlier controller wrote the target.
	Marked bool
	// Fields changes with the ExternalSecret's part of the target, and not with what others do beside it,
	// except where they leave the data hash wrong: the key that they changed may be one that we render but never had to write.
	Fields []byte
	// Metadata changes with the labels and annotations that the ExternalSecret names. Fields misses one that already
	// had the right value, since an edit comes to own only what it changed.
	Metadata []byte
}

// Observe describes the ExternalSecret's part of live.
func Observe(es *v1.ExternalSecret, live *unstructured.Unstructured) Observation {
	if live == nil {
		return Observation{}
	}
	fields := struct {
		UID           types.UID
		Marked        bool
		Ours, Content map[string]any
	}{UID: live.GetUID(), Marked: marked(live), Ours: withoutDataHash(ownedBy(live, es.FieldManager()).pick(live.Object))}
	sharesKeys := isKeyValue(live) && es.Spec.Target.Creation().Merges()
	if editsInPlace(es, live) && !sharesKeys {
		fields.Content = content(live)
	}

	labels, annotations := es.Labels, es.Annotations
	if template := es.Spec.Target.Template; template != nil {
		labels, annotations = template.Metadata.Labels, template.Metadata.Annotations
	}
	metadata := []map[string]string{liveValuesOf(labels, live.GetLabels()), liveValuesOf(annotations, live.GetAnnotations())}
	return Observation{Marked: fields.Marked, Fields: canonical(fields), Metadata: canonical(metadata)}
}

func marked(live *unstructured.Unstructured) bool {
	if live.GetLabels()[v1.LabelManaged] != "true" {
		return false
	}
	return !isKeyValue(live) || live.GetAnnotations()[v1.AnnotationDataHash] == v1.DataHash(keyValues(live))
}

// withoutDataHash drops the one field that all who merge into a target take turns at owning.
func withoutDataHash(ours map[string]any) map[string]any {
	metadata := mapAt(ours, "metadata")
	delete(mapAt(metadata, "annotations"), v1.AnnotationDataHash)
	if len(mapAt(metadata, "annotations")) == 0 {
		delete(metadata, "annotations")
	}
	if len(metadata) == 0 {
		delete(ours, "metadata")
	}
	return ours
}

func liveValuesOf(named, live map[string]string) map[string]string {
	values := map[string]string{}
	for key := range named {
		if value, present := live[key]; present && !isMark(key) && !tracking.IsMark(key) {
			values[key] = value
		}
	}
	return values
}
