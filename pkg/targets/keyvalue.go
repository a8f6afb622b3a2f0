package targets

import (
	"encoding/base64"
	"slices"
	"unicode/utf8"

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

func setKeys(object *unstructured.Unstructured, keys map[string]any, models []*unstructured.Unstructured) {
	data, binaryData := map[string]any{}, map[string]any{}
	for key, value := range keys {
		text, _ := value.(string)
		binary := false
		for _, model := range models {
			_, asText := mapAt(model.Object, "data")[key]
			_, asBinary := mapAt(model.Object, "binaryData")[key]
			binary = asBinary || binary && !asText
		}
		switch encoded := base64.StdEncoding.EncodeToString([]byte(text)); {
		case object.GetKind() == v1.SecretKind:
			data[key] = encoded
		case binary || !utf8.ValidString(text):
			binaryData[key] = encoded
		default:
			data[key] = text
		}
	}
	// The API server drops an empty map, which would then be taken for a change.
	setUnlessEmpty(object.Object, "data", data)
	setUnlessEmpty(object.Object, "binaryData", binaryData)
}

// dataHashes lists the values of the data hash that vouch for a Secret or ConfigMap. The last is the one to write.
func dataHashes(object *unstructured.Unstructured) []string {
	hashes := []string{v1.DataHash(keyValues(object))}
	if object.GetKind() == v1.ConfigMapKind && len(mapAt(object.Object, "binaryData")) == 0 {
		hashes = append(hashes, v1.ContentHash(mapAt(object.Object, "data")))
	}
	return hashes
}

func stampDataHash(object *unstructured.Unstructured) {
	annotations, hashes := object.GetAnnotations(), dataHashes(object)
	if annotations == nil {
		annotations = map[string]string{}
	}
	if !slices.Contains(hashes, annotations[v1.AnnotationDataHash]) {
		annotations[v1.AnnotationDataHash] = hashes[len(hashes)-1]
		object.SetAnnotations(annotations)
	}
}
