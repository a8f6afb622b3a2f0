package targets

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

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

	ours, edited := fieldSet{}, hasIndexPaths(es)
	for _, manager := range managersOf(live) {
		if manager.name == es.FieldManager() {
			ours.add(manager.fields)
			edited = edited || !manager.applies
		}
	}
	ours.at("metadata").dropBare("labels", "annotations", "finalizers", "ownerReferences")
	ours.dropBare("metadata")
	if isKeyValue(live) {
		ours.dropBare(dataFields...)
		edited = !es.Spec.Target.Creation().Merges()
	}
	fields.Ours = ours.pick(live.Object)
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

func (s fieldSet) dropBare(fields ...string) {
	for _, field := range fields {
		if len(s.at(field)) == 0 {
			delete(s, "f:"+field)
		}
	}
}

func (s fieldSet) add(other fieldSet) {
	for key, children := range other {
		if s[key] == nil {
			s[key] = fieldSet{}
		}
		s[key].add(children)
	}
}

// pick copies the parts of an object that are in the set.
func (s fieldSet) pick(object map[string]any) map[string]any {
	picked := map[string]any{}
	for key, children := range s {
		if name, isField := strings.CutPrefix(key, "f:"); isField {
			if value, present := object[name]; present {
				picked[name] = children.pickValue(value)
			}
		}
	}
	return picked
}

func (s fieldSet) pickValue(value any) any {
	if len(s) == 0 {
		return runtime.DeepCopyJSONValue(value)
	}
	switch value := value.(type) {
	case map[string]any:
		return s.pick(value)
	case []any:
		picked := []any{}
		for _, item := range value {
			if children := s.item(item); children != nil {
				picked = append(picked, children.pickValue(item))
			}
		}
		return picked
	}
	return value
}
