package vault

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"
)

// Values are spelled exactly as External Secrets Operator spells them, so that replacing it changes no Secret.
// That is why this file does not use providers.Property and providers.Split, which spell numbers and objects otherwise.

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
	return []byte(result.String()), nil
}

// split gives the members of an object. Its numbers pass through a float64.
func split(document []byte) (map[string][]byte, error) {
	var object map[string]any
	if json.Unmarshal(document, &object) != nil || object == nil {
		return nil, errors.New("the value is not a JSON object")
	}
	members := make(map[string][]byte, len(object))
	for key, member := range object {
		switch member := member.(type) {
		case nil:
			members[key] = []byte{}
		case string:
			members[key] = []byte(member)
		case float64:
			members[key] = strconv.AppendFloat(nil, member, 'f', -1, 64)
		default:
			// What came from JSON always encodes.
			members[key], _ = json.Marshal(member)
		}
	}
	return members, nil
}
