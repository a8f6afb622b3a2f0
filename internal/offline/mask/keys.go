package mask

import (
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/pkg/targets"
)

// Keys knows which keys of an ExternalSecret's target cannot have come from a value. A nil *Keys knows of none.
type Keys struct {
	namer targets.Namer
	// values is nil where no value can become a key.
	values map[string][]byte
}

// NewKeys takes what the target is rendered from. The templates and values may be nil.
func NewKeys(es *v1.ExternalSecret, templates map[v1.ObjectReference]map[string][]byte, values map[string][]byte) *Keys {
	keys := &Keys{namer: targets.NewNamer(es, templates, values)}
	if targets.ReadsYAML(es) {
		keys.values = values
	}
	return keys
}

// Shows reports whether a key may be printed. A word of the template's may also be a value, which it would confirm.
func (k *Keys) Shows(key string) bool {
	if k == nil || !k.namer.Shows(key) {
		return false
	}
	for _, value := range k.values {
		isKey := func(text string) bool { return strings.EqualFold(strings.TrimSpace(text), key) }
		if slices.ContainsFunc([]string{string(value), DecodeValue(string(value))}, isKey) {
			return false
		}
	}
	return true
}

// Path prints the path of a field.
func (k *Keys) Path(keys []string) string {
	path := make(fieldpath.Path, len(keys))
	for i, key := range keys {
		if path[i].Key = key; !k.Shows(key) {
			path[i].Key = Text
		}
	}
	return path.String()
}
