package push

import (
	"bytes"
	"context"
	"encoding/base64"
	"maps"
	"slices"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/pkg/providers"
)

// Shrinkage is an entry with all keys of a source, and those that it loses.
type Shrinkage struct {
	Entry pushv1.Entry
	Keys  []string
}

// Values gives what the store has for an entry by the keys of its source, before any Set. It is nil for what cannot be read back.
func (c *Change) Values(ctx context.Context, entry pushv1.Entry) (values map[string][]byte, found bool, _ error) {
	stored, found, err := c.Stored(ctx, entry.Part)
	if err != nil || !found || stored == nil {
		return nil, found, err
	}
	if key := entry.Match.SecretKey; key != "" {
		return map[string][]byte{key: stored}, true, nil
	}
	values = members(stored)
	for key, text := range values {
		// A store that keeps bytes gives a whole secret in base64, and each part as it is.
		if decoded, err := base64.StdEncoding.DecodeString(string(text)); err == nil && entry.Part == "" {
			if part, found, err := c.draft.Get(ctx, key); err == nil && found && bytes.Equal(part, decoded) {
				values[key] = decoded
			}
		}
	}
	return values, true, nil
}

// members gives nil for any text but a JSON object.
func members(text []byte) map[string][]byte {
	decoded, _ := providers.DecodeJSON(text)
	object, isObject := decoded.(map[string]any)
	if !isObject {
		return nil
	}
	all := make(map[string][]byte, len(object))
	for key, value := range object {
		all[key] = providers.Text(value)
	}
	return all
}

func removedKeys(before, after []byte) []string {
	left := members(after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(members(before))), func(key string) bool {
		_, isLeft := left[key]
		return isLeft
	})
}
