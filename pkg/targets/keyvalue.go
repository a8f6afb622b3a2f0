package targets

import (
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// dataFields are where a Secret or ConfigMap holds its keys.
var dataFields = []string{"data", "binaryData"}

// isKeyValue reports whether the object is a Secret or a ConfigMap.
func isKeyValue(object *unstructured.Unstructured) bool {
	ref := v1.TargetReference{APIVersion: object.GetAPIVersion(), Kind: object.GetKind()}
	return ref.IsSecret() || ref.IsConfigMap()
}

// keyValues gives the decoded keys of a Secret or ConfigMap.
func keyValues(object *unstructured.Unstructured) map[string][]byte {
	values := map[string][]byte{}
	for _, field := range dataFields {
		encoded := field == "binaryData" || object.GetKind() == v1.SecretKind
		entries, _ := object.Object[field].(map[string]any)
		for key, entry := range entries {
			text, _ := entry.(string)
			values[key] = []byte(text)
			if encoded {
				// Both Render and the API server give valid base64.
				values[key], _ = base64.StdEncoding.DecodeString(text)
			}
		}
	}
	return values
}

func stampDataHash(object *unstructured.Unstructured) {
	annotations := object.GetAnnotations()
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[v1.AnnotationDataHash] = v1.DataHash(keyValues(object))
	object.SetAnnotations(annotations)
}

func deleteKeys(object *unstructured.Unstructured, matches func(key string) bool) {
	for _, field := range dataFields {
		maps.DeleteFunc(mapAt(object.Object, field), func(key string, _ any) bool { return matches(key) })
	}
}

// dropEmptyDataFields does as the API server does, so that an empty map is not taken for a change.
func dropEmptyDataFields(object *unstructured.Unstructured) {
	for _, field := range dataFields {
		if len(mapAt(object.Object, field)) == 0 {
			delete(object.Object, field)
		}
	}
}
