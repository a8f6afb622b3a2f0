package providers

import (
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
)

// Property picks from a JSON document the key of that name or, if there is none, the gjson path.
// A string comes unquoted, null empty, and anything else as written.
func Property(document []byte, property string) (value []byte, found bool) {
	result := gjson.GetBytes(document, gjson.Escape(property))
	if !result.Exists() {
		result = gjson.GetBytes(document, property)
	}
	return plain(result), result.Exists()
}

// Split gives the members of a JSON object, each as Property would.
func Split(document []byte) (map[string][]byte, error) {
	object := gjson.ParseBytes(document)
	// The parser's own error would quote the secret.
	if !json.Valid(document) || !object.IsObject() {
		return nil, errors.New("the value is not a JSON object")
	}
	members := map[string][]byte{}
	object.ForEach(func(key, value gjson.Result) bool {
		members[key.Str] = plain(value)
		return true
	})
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
