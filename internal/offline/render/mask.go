package render

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// masked gives the target with its fetched values, and whatever templates made of them, hidden.
func (j *job) masked(target *unstructured.Unstructured) *unstructured.Unstructured {
	mask.DecodePlaceholders(target)
	if len(j.placeholders) == len(j.values) && !slices.ContainsFunc(j.sources(), func(s source) bool { return s.isSecret }) {
		return target
	}
	// A twin may agree with the real target by chance, as in a value's length or first letter. Two that are unlike do not.
	twin := mask.Shown(j.twin(target, "zq%dXv"), j.twin(target, placeholder.Prefix+"hidden%d_"), nil)
	return &unstructured.Unstructured{Object: mask.Shown(target.Object, twin, mask.NewKeys(j.es, j.inputs.Templates, j.values))}
}

// twin renders with a numbered text for each real value, and without the templates that are kept in Secrets.
func (j *job) twin(target *unstructured.Unstructured, format string) map[string]any {
	twin := *j
	twin.values, twin.inputs.Templates, twin.notes = maps.Clone(j.values), maps.Clone(j.inputs.Templates), nil
	twin.placeholders, twin.madeUp = map[string]bool{}, maps.Clone(j.madeUp)
	for i, key := range slices.Sorted(maps.Keys(j.values)) {
		if !j.placeholders[key] {
			twin.values[key] = fmt.Appendf(nil, format, i)
		}
		twin.placeholders[key], twin.madeUp[string(twin.values[key])] = true, true
	}
	for ref, texts := range j.inputs.Templates {
		if ref.Kind == v1.SecretKind {
			twin.inputs.Templates[ref] = map[string][]byte{}
			for key := range texts {
				twin.inputs.Templates[ref][key] = []byte("{}")
			}
		}
	}
	twin.pipeline.Placeholders = twin.templatePlaceholders()
	object, err := twin.compose()
	if err != nil {
		// Only what no template writes can be shown then.
		object = &unstructured.Unstructured{}
		object.SetGroupVersionKind(target.GroupVersionKind())
		object.SetNamespace(target.GetNamespace())
		object.SetName(target.GetName())
		object.SetLabels(map[string]string{v1.LabelManaged: "true"})
	}
	mask.DecodePlaceholders(object)
	return object.Object
}
