package state

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const (
	redacted = "<redacted>"
	// A value shorter than this occurs in annotations by chance.
	minRecognizable = 6
)

// revealing matches the annotations in which tools keep a copy or a plain hash of an object, perhaps of an earlier version or compressed.
var revealing = regexp.MustCompile(`last-applied|^kapp\.k14s\.io/original|^objectset\.rio\.cattle\.io/applied$|^openshift\.io/token-secret\.value$|/data-hash$`)

// manifest matches a copy of a Secret under any other name, as JSON or YAML. Its values can be earlier ones.
var manifest = regexp.MustCompile(`\b(?:data|stringData)[\\"']*\s*:`)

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
	var forms []string
	for _, encoded := range data {
		forms = append(forms, encodings(encoded)...)
	}
	for name, text := range annotations {
		if manifest.MatchString(text) || slices.ContainsFunc(forms, func(value string) bool { return strings.Contains(text, value) }) {
			annotations[name] = redacted
		}
	}
	bare.SetAnnotations(annotations)
	return bare
}

// encodings gives the forms in which a text can hold a Secret's value.
func encodings(encoded string) []string {
	// The API server has checked the encoding.
	decoded, _ := base64.StdEncoding.DecodeString(encoded)
	value := strings.TrimSpace(string(decoded))
	if len(value) < minRecognizable {
		return nil
	}
	// A string always has a JSON form. Go's escapes <, > and &, which others do not.
	asJSON, _ := json.Marshal(value)
	quoted := strconv.Quote(value)
	return []string{value, strings.TrimRight(encoded, "="), string(asJSON[1 : len(asJSON)-1]), quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value)}
}

// withoutRedacted keeps a webhook that returns the annotations it was sent from overwriting those that were withheld.
func withoutRedacted(patch map[string]any) map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(patch, "metadata", "annotations")
	annotations, _ := field.(map[string]any)
	maps.DeleteFunc(annotations, func(_ string, text any) bool { return text == redacted })
	return patch
}
