package repo

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
)

func isSecret(object *unstructured.Unstructured) bool {
	return object.GetKind() == v1.SecretKind && object.GetAPIVersion() == "v1"
}

// dataOf gives the keys of a Secret or, without its binaryData as in Flux, a ConfigMap.
func dataOf(object *unstructured.Unstructured) map[string]string {
	values := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object.Object[field].(map[string]any)
		for key, value := range entries {
			switch value.(type) {
			case bool, int64, float64:
				// unquotedData reports it, and its users get what was meant.
				values[key] = fmt.Sprint(value)
			default:
				if values[key], _ = value.(string); field == "data" && isSecret(object) {
					values[key] = mask.DecodeValue(value)
				}
			}
		}
	}
	return values
}

// unquotedData gives the paths of the values in a ConfigMap or Secret that are no strings. A key that is secret is passed over.
func unquotedData(object *Object) (fields []string) {
	if !object.is("", v1.ConfigMapKind) && !object.is("", v1.SecretKind) {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object.Real.Object[field].(map[string]any)
		shown, _ := object.Shown.Object[field].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(shown)) {
			if _, isText := entries[key].(string); !isText && entries[key] != nil {
				fields = append(fields, fmt.Sprintf("%s[%q]", field, key))
			}
		}
	}
	return fields
}

// withoutValues gives a twin for any object: a Secret's values are secret even where a file has them in plain text.
func withoutValues(object *unstructured.Unstructured) *unstructured.Unstructured {
	if !isSecret(object) {
		return object
	}
	twin := object.DeepCopy()
	mask.DecodePlaceholders(twin)
	// Values may be under a field that is mistyped, or indented too far.
	for field := range twin.Object {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field) {
			hideValues(twin.Object, field)
		}
	}
	metadata, _ := twin.Object["metadata"].(map[string]any)
	for field, value := range metadata {
		if _, isMap := value.(map[string]any); isMap && field != "labels" && field != "annotations" {
			hideValues(metadata, field)
		}
	}
	// kubectl keeps a copy of the values there.
	const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	if annotations := twin.GetAnnotations(); annotations[lastApplied] != "" {
		annotations[lastApplied] = placeholder.For("configuration")
		twin.SetAnnotations(annotations)
	}
	return twin
}

func hideValues(fields map[string]any, field string) {
	entries, isMap := fields[field].(map[string]any)
	if !isMap && fields[field] != nil {
		fields[field] = placeholder.For(field)
	}
	for key, value := range entries {
		if text, _ := value.(string); !placeholder.Is(text) {
			entries[key] = placeholder.For(key)
		}
	}
}
