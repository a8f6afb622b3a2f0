package fieldpath_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

func key(name string) fieldpath.Step { return fieldpath.Step{Key: name} }
func index(i int) fieldpath.Step     { return fieldpath.Step{Index: i, IsIndex: true} }

func mustParse(t *testing.T, text string) fieldpath.Path {
	t.Helper()
	path, err := fieldpath.Parse(text)
	require.NoError(t, err)
	return path
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		reason, text, printed string
		want                  fieldpath.Path
	}{
		{"keys and indexes chain", "a.b[0].c", "a.b[0].c", fieldpath.Path{key("a"), key("b"), index(0), key("c")}},
		{"a leading dot is optional and case is kept", ".spec.clientID", "spec.clientID", fieldpath.Path{key("spec"), key("clientID")}},
		{"double quotes hold dots", `a["b.c"]`, `a["b.c"]`, fieldpath.Path{key("a"), key("b.c")}},
		{"single quotes have no escapes", `a['b\"]']`, `a["b\\\"]"]`, fieldpath.Path{key("a"), key(`b\"]`)}},
		{"a dot may precede a bracket, as in jq", `.["a"].[1]`, "a[1]", fieldpath.Path{key("a"), index(1)}},
		{"digits after a dot are a key", "a.0", "a.0", fieldpath.Path{key("a"), key("0")}},
		{"the empty key can be named", `a[""]`, `a[""]`, fieldpath.Path{key("a"), key("")}},
		{"the cap itself is allowed", "a[10000][0]", "a[10000][0]", fieldpath.Path{key("a"), index(10000), index(0)}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			path := mustParse(t, c.text)
			assert.Equal(t, c.want, path)
			assert.Equal(t, c.printed, path.String())
		})
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "expected a key",
		".":                       "expected a key",
		"a..b":                    "character 2: expected a key",
		"a.":                      "expected a key",
		"a b":                     `write a key with other characters as ["key"]`,
		"a[0]b":                   `expected "." or "["`,
		"a[":                      "expected an index",
		"a[-1]":                   "expected an index",
		"a[b]":                    "or a quoted key",
		"a[1":                     `expected "]"`,
		`a["b]`:                   "not closed",
		`a['b]`:                   "not closed",
		"a[10001]":                "at most 10000",
		"a[99999999999999999999]": "at most 10000",
		"[0]":                     "starts with a key",
		strings.Repeat(".a", 101): "at most 100 steps",
	} {
		_, err := fieldpath.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestGet(t *testing.T) {
	root := map[string]any{"a": []any{map[string]any{"b": "x", "null": nil}}}
	for text, want := range map[string]any{"a[0].b": "x", "a[0].null": nil} {
		got, found := mustParse(t, text).Get(root)
		assert.True(t, found, text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"z", "a[1]", "a.b", "a[0][0]", "a[0].b.c", "a[0].null.c"} {
		_, found := mustParse(t, text).Get(root)
		assert.False(t, found, text)
	}
}

func TestSetMakesWhatIsMissingAndKeepsTheRest(t *testing.T) {
	root := map[string]any{"a": map[string]any{"list": []any{"kept"}, "null": nil}}
	require.NoError(t, mustParse(t, "a.list[2].b").Set(root, "x"))
	require.NoError(t, mustParse(t, "a.null[0]").Set(root, "y"))
	assert.Equal(t, map[string]any{"a": map[string]any{
		"list": []any{"kept", nil, map[string]any{"b": "x"}},
		"null": []any{"y"},
	}}, root)
}

func TestSetNamesTheTypeInTheWayButNotItsValue(t *testing.T) {
	root := map[string]any{"a": []any{"hunter2"}}
	require.EqualError(t, mustParse(t, "a[0].b").Set(root, 1), "cannot set a[0].b: a[0] is a string, not a map")
	require.EqualError(t, mustParse(t, "a.b").Set(root, 1), "cannot set a.b: a is a list, not a map")
	require.EqualError(t, mustParse(t, "a[0][1]").Set(root, 1), "cannot set a[0][1]: a[0] is a string, not a list")
	assert.Equal(t, map[string]any{"a": []any{"hunter2"}}, root)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a.b[0].c", `.a["b.c"]['d']`, `a["\xff\n"]`, "a[10000]", "é.[1]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		asKey := fieldpath.Path{key(text), key(text)}
		require.Equal(t, asKey, mustParse(t, asKey.String()), "any key can be spelled")

		path, err := fieldpath.Parse(text)
		if err != nil {
			return
		}
		require.Equal(t, path, mustParse(t, path.String()))
		root := map[string]any{}
		require.NoError(t, path.Set(root, "x"))
		got, _ := path.Get(root)
		require.Equal(t, "x", got)
	})
}
