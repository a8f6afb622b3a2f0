package bitwarden

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/pkg/providers"
)

// No value in Bitwarden is this large, and only aliases or deep nesting make one grow that much.
const maxDocumentSize, maxExpandedSize = 128 << 10, 1 << 20

var errNoMapping = errors.New("the value is not a JSON object or a YAML mapping")

// split gives the members of a YAML mapping or a JSON object. The parser's errors would quote the value.
func split(document []byte) (map[string][]byte, error) {
	if len(document) > maxDocumentSize {
		return nil, fmt.Errorf("the value is larger than the limit of %d KiB for extract", maxDocumentSize>>10)
	}
	var values map[string]any
	var nodes map[string]yaml.Node
	if yaml.Unmarshal(document, &values) != nil || yaml.Unmarshal(document, &nodes) != nil || values == nil {
		// JSON has escapes that the YAML parser lacks.
		if members, err := providers.Split(document); err == nil {
			return members, nil
		}
		return nil, errNoMapping
	}
	if expandedSize(values, 0) > maxExpandedSize {
		return nil, fmt.Errorf("the value's aliases or nesting pass the limit of %d MiB", maxExpandedSize>>20)
	}
	members := make(map[string][]byte, len(values))
	for name, value := range values {
		node := nodes[name]
		if node.Alias != nil {
			node = *node.Alias
		}
		var err error
		if members[name], err = spell(value, node.Value); err != nil {
			return nil, errNoMapping
		}
	}
	return members, nil
}

// spell gives External Secrets Operator's text wherever that says what was written. It has <nil> for null, [a b] for a list and 83 for 0123.
func spell(value any, written string) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return []byte{}, nil
	case string, bool:
		return fmt.Append(nil, value), nil
	case map[string]any, map[any]any:
		text, err := yaml.Marshal(value)
		return bytes.TrimSpace(text), err
	case []any:
		return json.Marshal(value)
	case float64:
		if exact, _ := providers.DecodeJSON([]byte(written)); exact == value {
			return fmt.Append(nil, value), nil
		}
	}
	return []byte(written), nil
}

// expandedSize is about that of the value as YAML.
func expandedSize(value any, depth int) int {
	size := 4 * depth
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += expandedSize(item, depth+1)
		}
	case map[string]any:
		for name, member := range value {
			size += len(name) + expandedSize(member, depth+1)
		}
	case map[any]any:
		for name, member := range value {
			size += expandedSize(name, 0) + expandedSize(member, depth+1)
		}
	}
	return size
}
