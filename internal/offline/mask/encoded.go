package mask

import (
	"encoding/base64"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// DecodePlaceholders turns the base64 values that hold a placeholder into text: to be read, and for the API server to refuse.
func DecodePlaceholders(object *unstructured.Unstructured) {
	field := map[string]string{v1.SecretKind: "data", v1.ConfigMapKind: "binaryData"}[object.GetKind()]
	if data, _ := object.Object[field].(map[string]any); object.GetAPIVersion() == "v1" {
		for key, value := range data {
			if text := DecodeValue(value); placeholder.In(text) {
				data[key] = text
			}
		}
	}
}

// DecodeValue leaves what is not base64 as it is.
func DecodeValue(value any) string {
	text, _ := value.(string)
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(decoded)
	}
	return text
}
