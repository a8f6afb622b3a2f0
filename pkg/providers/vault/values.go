package vault

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"inlay.dev/inlay/pkg/providers"
)

// Values are spelled as External Secrets Operator spells them, so that replacing it changes no Secret.

// normalize gives an object with sorted keys, no spaces and its numbers as written.
func normalize(data []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var object map[string]any
	if decoder.Decode(&object) != nil || object == nil {
		return nil, errUnreadable
	}
	return json.Marshal(object)
}

// property gives the key of that name or else the gjson path. Only at a path is a number such as 1.50 or 1e3 respelled.
func property(document []byte, name string) ([]byte, error) {
	result := gjson.GetBytes(document, gjson.Escape(name))
	if result.Type == gjson.Number {
		return []byte(result.Raw), nil
	}
	if !result.Exists() {
		result = gjson.GetBytes(document, name)
	}
	if !result.Exists() {
		return nil, fmt.Errorf("the secret has no property %q", name)
	}
	return providers.ResultText(result), nil
}

// splitAsWritten gives the members of an object, and respells no number.
func splitAsWritten(data []byte) (map[string][]byte, error) {
	document, err := normalize(data)
	if err != nil {
		return nil, err
	}
	return providers.Split(document)
}
