package fieldpath_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

func key(name string) fieldpath.Step { return fieldpath.Step{Key: name} }
func index(i int) fieldpath.Step     { return fieldpath.Step{Index: i, IsIndex: true} }

func selector(text fieldpath.Selector) fieldpath.Step { return fieldpath.Step{Selector: text} }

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
		{"selectors nest", "a[name=x].b[host=a.example/b:1][0]", "a[name=x].b[host=a.example/b:1][0]", fieldpath.Path{key("a"), selector("name=x"), key("b"), selector("host=a.example/b:1"), index(0)}},
		{"a selector takes several fields, and spaces", "a[ 0 = 80, on=true ]", "a[0=80,on=true]", fieldpath.Path{key("a"), selector("0=80,on=true")}},
		{"its names and values may be quoted", `a['b.c'='d,e=]',"f"=""]`, `a["b.c"="d,e=]",f=""]`, fieldpath.Path{key("a"), selector(`"b.c"="d,e=]",f=""`)}},
		{"a quoted key may look like one", `a["b=c"]`, "a.b=c", fieldpath.Path{key("a"), key("b=c")}},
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
		"[a=b]":                   "starts with a key",
		"a[b=]":                   `write an empty one as ""`,
		"a[b=c,]":                 "expected a name or a value",
		"a[b=c,d]":                "a value that has a comma",
		"a[b=c d]":                "put quotes around a value",
		"a[b==c]":                 "expected a name or a value",
		"a[b=c":                   `expected "]"`,
		`a[b="c]`:                 "not closed",
		"a[b.c=d]":                "a name that has a dot",
		"a[b=1,'b'=2]":            `names "b" twice`,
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

func TestSelectorsCompareAsText(t *testing.T) {
	root := map[string]any{"a": []any{
		"text", nil,
		map[string]any{"port": int64(80), "on": true, "weight": 0.5, "is": "first"},
		map[string]any{"port": "443", "on": true, "weight": 2.0, "is": "second", "b": []any{map[string]any{"c.d": "e f", "is": "inner"}}},
	}}
	for text, want := range map[string]string{
		"a[port=80].is": "first", `a[port="80"].is`: "first", "a[weight=0.5].is": "first", "a[port=443].is": "second",
		"a[on=true,weight=2].is": "second", `a[port=443].b["c.d"='e f'].is`: "inner",
	} {
		got, _ := mustParse(t, text).Get(root)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"a[port=080].is": "a[port=080] matches no item", `a[absent=""].is`: `a[absent=""] matches no item`, "z[port=80]": "z[port=80] matches no item",
		"a[port=80].b[is=inner].is": "a[port=80].b[is=inner] matches no item", "a[on=true].is": "a[on=true] is ambiguous: it matches 2 items",
	} {
		_, err := mustParse(t, text).Locate(root)
		require.EqualError(t, err, want)
		_, found := mustParse(t, text).Get(root)
		assert.False(t, found, text)
	}
	require.EqualError(t, mustParse(t, "a[on=true].is").Set(root, 1), "a[on=true] is ambiguous: it matches 2 items")
}

func TestSetAppendsASelectedItemThatDeleteRemoves(t *testing.T) {
	root := map[string]any{}
	const item = `a.b[n=1,f=0.5,on=true,q="1",z=007,e=1e3]`
	require.NoError(t, mustParse(t, item+".c.d").Set(root, "x"))
	fields := map[string]any{"n": int64(1), "f": 0.5, "on": true, "q": "1", "z": "007", "e": "1e3"}
	mustParse(t, "a.b[n=1].c.d").Delete(root)
	mustParse(t, "a.b[n=2]").Delete(root)
	assert.Equal(t, map[string]any{"a": map[string]any{"b": []any{fields}}}, root)
	mustParse(t, item).Delete(root)
	assert.Empty(t, root)
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a.b[0].c", `.a["b.c"]['d']`, `a["\xff\n"]`, "a[10000]", "é.[1]", "a[name=x].b[0]", `a[ 'b.c' = "d\"" , e=-1.5,f=true][0][g=h].i`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		asKey := fieldpath.Path{key(text), key(text)}
		require.Equal(t, asKey, mustParse(t, asKey.String()), "any key can be spelled")
		asField := mustParse(t, fmt.Sprintf("a[%q=%[1]q]", text))[1].Selector
		require.Equal(t, []fieldpath.Field{{Name: text, Text: text, Quoted: true}}, asField.Fields(), "and any selector")

		path, err := fieldpath.Parse(text)
		if err != nil {
			return
		}
		require.Equal(t, path, mustParse(t, path.String()))
		require.NotContains(t, path.String(), "\n", "a status lists paths by lines")
		root := map[string]any{}
		if !isSettable(path) {
			// It may fail, but not panic.
			_ = path.Set(root, "x")
			return
		}
		require.NoError(t, path.Set(root, "x"))
		located, err := path.Locate(root)
		require.NoError(t, err)
		for _, either := range []fieldpath.Path{path, located} {
			got, _ := either.Get(root)
			require.Equal(t, "x", got)
		}
		path.Delete(root)
		_, found := path.Get(root)
		require.False(t, found)
	})
}

// isSettable reports whether each selector is followed by a field that it does not compare.
func isSettable(path fieldpath.Path) bool {
	return !slices.ContainsFunc(path.Items(), func(item fieldpath.Path) bool {
		rest := path[len(item):]
		return len(rest) == 0 || rest[0].IsItem() ||
			slices.ContainsFunc(item[len(item)-1].Selector.Fields(), func(field fieldpath.Field) bool { return field.Name == rest[0].Key })
	})
}
