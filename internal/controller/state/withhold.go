package state

import (
	"encoding/base64"
	"maps"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	withheld = "<redacted>"
	// A value shorter than this occurs in annotations by chance.
	minRecognizable = 6
)

// revealing matches the annotations in which tools keep a copy or a plain hash of an object, perhaps of an earlier version or compressed.
var revealing = regexp.MustCompile(`last-applied|^kapp\.k14s\.io/original|^objectset\.rio\.cattle\.io/applied$|^openshift\.io/token-secret\.value$|/data-hash$`)

// withoutSecretValues gives what a webhook may see of an object.
// A Secret's keys go with its values: a webhook that echoed empty ones in its patch would erase the Secret.
func withoutSecretValues(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object.GroupVersionKind().GroupKind() != (schema.GroupKind{Kind: v1.SecretKind}) {
		return object
	}
	bare := object.DeepCopy()
	delete(bare.Object, "data")
	delete(bare.Object, "stringData")

	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(name, _ string) bool { return revealing.MatchString(name) })
	data, _, _ := unstructured.NestedStringMap(object.Object, "data")
	for _, encoded := range data {
		// The API server has checked the encoding.
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		value := strings.TrimSpace(string(decoded))
		for name, text := range annotations {
			if len(value) >= minRecognizable && (strings.Contains(text, value) || strings.Contains(text, encoded)) {
				annotations[name] = withheld
			}
		}
	}
	bare.SetAnnotations(annotations)
	return bare
}
