package kubernetes

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"inlay.dev/inlay/pkg/providers"
)

// Values are spelled as External Secrets Operator spells them, so that replacing it changes no Secret.

func texts(secret *corev1.Secret) map[string]string {
	values := make(map[string]string, len(secret.Data))
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	return values
}

// whole gives a Secret's keys as a JSON object.
func whole(secret *corev1.Secret) ([]byte, error) {
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		// The encoder would replace such bytes in silence.
		if !utf8.Valid(secret.Data[key]) {
			return nil, fmt.Errorf("the key %q of the Secret %s is not UTF-8, so JSON cannot hold it; read it with property or extract", key, secret.Name)
		}
	}
	return providers.CompactJSON(texts(secret)), nil
}

func metadata(secret *corev1.Secret) map[string]map[string]string {
	return map[string]map[string]string{"labels": secret.Labels, "annotations": secret.Annotations}
}

// property gives the entry of that name or else, for <entry>.<gjson path>, a part of the entry's JSON.
func property(entries map[string]string, name string) ([]byte, error) {
	if value, found := entries[name]; found {
		return []byte(value), nil
	}
	// An entry's name can hold dots too, as in config.json.database.host.
	for i, character := range name {
		if document, found := entries[name[:i]]; found && character == '.' {
			if result := gjson.Get(document, name[i+1:]); result.Exists() {
				return providers.ResultText(result), nil
			}
		}
	}
	return nil, errNoProperty(name)
}

func metadataProperty(secret *corev1.Secret, name string) ([]byte, error) {
	if name == "" {
		return providers.CompactJSON(metadata(secret)), nil
	}
	group, entry, hasEntry := strings.Cut(name, ".")
	entries, known := metadata(secret)[group]
	if known && !hasEntry {
		return providers.CompactJSON(entries), nil
	}
	value, err := property(entries, entry)
	if err != nil {
		return nil, errNoProperty(name)
	}
	return value, nil
}

// members gives each member of a JSON object as JSON, so a string keeps its quotes.
func members(document []byte) (map[string][]byte, error) {
	decoded, _ := providers.DecodeJSON(document)
	object, isObject := decoded.(map[string]any)
	if !isObject {
		return nil, errors.New("the property is not a JSON object")
	}
	encoded := make(map[string][]byte, len(object))
	for key, member := range object {
		encoded[key] = providers.CompactJSON(member)
	}
	return encoded, nil
}

func errNoProperty(name string) error { return fmt.Errorf("the Secret has no property %q", name) }
