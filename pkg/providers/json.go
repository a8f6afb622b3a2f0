package providers

import (
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
)

var errNoObject = errors.New("the value is not a JSON object")

// Property picks from a JSON document the key of that name or, if there is none, the gjson path.
// It spells the value as External Secrets Operator does, whose Secrets must not change:
// a string unquoted, null empty, 1.50 as 1.5, and anything else as written.
func Property(document []byte, property string) (value []byte, found bool) {
	result := lookUp(document, property)
	return ResultText(result), result.Exists()
}

// ExactProperty is Property, but leaves every number as written. It is for providers that have no earlier spelling to keep.
func ExactProperty(document []byte, property string) (value []byte, found bool) {
	result := lookUp(document, property)
	return plain(result), result.Exists()
}

func lookUp(document []byte, property string) gjson.Result {
	if result := gjson.GetBytes(document, gjson.Escape(property)); result.Exists() {
		return result
	}
	return gjson.GetBytes(document, property)
}

// Split gives the members of a JSON object, each as ExactProperty would.
func Split(document []byte) (map[string][]byte, error) {
	object := gjson.ParseBytes(document)
	// The parser's own error would quote the secret.
	if !json.Valid(document) || !object.IsObject() {
		return nil, errNoObject
	}
	members := map[string][]byte{}
	object.ForEach(func(key, value gjson.Result) bool {
		members[key.Str] = plain(value)
		return true
	})
	return members, nil
}

// SplitCompact gives the members of a JSON object, each as Text would.
func SplitCompact(document []byte) (map[string][]byte, error) {
	decoded, _ := DecodeJSON(document)
	object, isObject := decoded.(map[string]any)
	if !isObject {
		return nil, errNoObject
	}
	members := make(map[string][]byte, len(object))
	for name, member := range object {
		members[name] = Text(member)
	}
	return members, nil
}

func plain(result gjson.Result) []byte {
	switch result.Type {
	case gjson.String, gjson.Null:
		return []byte(result.Str)
	default:
		return []byte(result.Raw)
	}
}
