package targets

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	smd "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/tracking"
)

// This file reads the fingerprints of the first stored format, so that an upgrade finds its targets unchanged.

// format1Target is what status.fingerprints.target covered.
func format1Target(es *v1.ExternalSecret, live *unstructured.Unstructured) []byte {
	fields := struct {
		UID           types.UID
		Marked        bool
		Ours, Content map[string]any
	}{UID: live.GetUID(), Marked: live.GetLabels()[v1.LabelManaged] == "true"}
	if isKeyValue(live) {
		fields.Marked = fields.Marked && live.GetAnnotations()[v1.AnnotationDataHash] == v1.DataHash(keyValues(live))
	}

	ours, edited := smd.NewSet(), slices.ContainsFunc(itemPathsOf(es), hasIndex)
	for _, manager := range managersOf(live) {
		if manager.name == es.FieldManager() {
			ours = ours.Union(manager.fields)
			edited = edited || !manager.applies
		}
	}
	// To have made one of these maps or lists is not to own what it holds.
	path := smd.MakePathOrDie
	ours = ours.Difference(smd.NewSet(path("metadata"), path("metadata", "labels"), path("metadata", "annotations"), path("metadata", "finalizers"), path("metadata", "ownerReferences")))
	if isKeyValue(live) {
		ours = ours.Difference(smd.NewSet(path("data"), path("binaryData")))
		edited = !es.Spec.Target.Creation().Merges()
	}
	fields.Ours = pickFields(ours, live.Object)
	if metadata := mapAt(fields.Ours, "metadata"); metadata != nil {
		delete(mapAt(metadata, "annotations"), v1.AnnotationDataHash)
		setUnlessEmpty(metadata, "annotations", mapAt(metadata, "annotations"))
		setUnlessEmpty(fields.Ours, "metadata", metadata)
	}
	if edited {
		fields.Content = content(live)
		fields.Content["apiVersion"], fields.Content["kind"] = live.GetAPIVersion(), live.GetKind()
	}
	return canonical(fields)
}

// Format1Metadata is the part of live that status.fingerprints.inputs covered.
func Format1Metadata(es *v1.ExternalSecret, live *unstructured.Unstructured) []byte {
	labels, annotations := es.Labels, es.Annotations
	if template := es.Spec.Target.Template; template != nil {
		labels, annotations = template.Metadata.Labels, template.Metadata.Annotations
	}
	liveValues := func(named, live map[string]string) map[string]string {
		values := map[string]string{}
		for key := range named {
			if value, present := live[key]; present && !isMark(key) && !tracking.IsMark(key) {
				values[key] = value
			}
		}
		return values
	}
	return canonical([]map[string]string{liveValues(labels, live.GetLabels()), liveValues(annotations, live.GetAnnotations())})
}

// pick copies the parts of a value that are in the set. An empty set stands for the whole value.
func pick(set *smd.Set, value any) any {
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case set.Empty() || !isMap && !isList:
		return runtime.DeepCopyJSONValue(value)
	case isMap:
		return pickFields(set, fields)
	}
	picked := []any{}
	for _, item := range items {
		if children := belowItem(set, item); children != nil {
			picked = append(picked, pick(children, item))
		}
	}
	return picked
}

func pickFields(set *smd.Set, fields map[string]any) map[string]any {
	picked := map[string]any{}
	for name, value := range fields {
		if children := below(set, smd.FieldNameElement(name)); children != nil {
			picked[name] = pick(children, value)
		}
	}
	return picked
}
