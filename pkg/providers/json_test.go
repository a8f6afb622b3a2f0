package providers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProperty(t *testing.T) {
	document := []byte(`{"a": {"b": "nested", "c": [1, 2]}, "a.b": "literal", "text": "say \"é\"\n", "none": null, "price": 1.50,
		"id": 12345678901234567890, "on": true, "x*": "star", "xy": "plain", "@this": "at", "#": "hash", "a|b": "pipe", "back\\slash": "back"}`)
	for _, test := range []struct{ reason, property, want string }{
		{"a key wins over the path of the same spelling", "a.b", "literal"},
		{"a path reaches into objects and lists", "a.c.1", "2"},
		{"a string is unquoted", "text", "say \"é\"\n"},
		{"null is there, and empty", "none", ""},
		{"a fraction is respelled", "price", "1.5"},
		{"a long number keeps its digits", "id", "12345678901234567890"},
		{"a boolean is a word", "on", "true"},
		{"an object is as written", "a", `{"b": "nested", "c": [1, 2]}`},
		{"a key is no wildcard", "x*", "star"},
		{"a key is no modifier", "@this", "at"},
		{"a key is no count", "#", "hash"},
		{"a key is no pipe", "a|b", "pipe"},
		{"a key is no escape", `back\slash`, "back"},
	} {
		value, found := Property(document, test.property)
		assert.True(t, found, test.reason)
		assert.Equal(t, test.want, string(value), test.reason)
	}
	for _, absent := range []string{"absent", "a.absent", "a.c.2", "text.length"} {
		_, found := Property(document, absent)
		assert.False(t, found, absent)
	}
}

func TestSplit(t *testing.T) {
	members, err := Split([]byte(` {"text": "a\nb", "k\u00e9y": 1e3, "none": null, "list": [1, "2"]}` + "\r\n"))
	require.NoError(t, err)
	assert.Equal(t, map[string][]byte{"text": []byte("a\nb"), "kéy": []byte("1e3"), "none": {}, "list": []byte(`[1, "2"]`)}, members)

	for _, document := range []string{"", "hunter2", `"hunter2"`, `["hunter2"]`, "null", `{"a": "hunter2"`, `{"a": "hunter2"} {}`} {
		_, err := Split([]byte(document))
		assert.EqualError(t, err, "the value is not a JSON object", document)
	}
}
