package paste_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/paste"
)

const pem = "-----BEGIN KEY-----\nabc\n-----END KEY-----\n"

var slot = regexp.MustCompile(`<(\d)>`)

// parts puts the values in the place of <0>, <1> and so on. They are pasted as they are, as a Go template does.
func parts(template string, values ...string) (all []paste.Part) {
	texts := slot.Split(template, -1)
	for i, match := range slot.FindAllStringSubmatch(template, -1) {
		value := values[match[1][0]-'0']
		all = append(all, paste.Part{Text: texts[i]}, paste.Part{Kind: paste.Value, Text: value, Pasted: value, Name: "v" + match[1]})
	}
	return append(all, paste.Part{Text: texts[len(texts)-1]})
}

// byKey declares the type that a field's key names.
func byKey(path fieldpath.Path) paste.Type {
	return map[string]paste.Type{"string": paste.String, "data": paste.Data, "number": paste.Number, "boolean": paste.Boolean}[path[len(path)-1].Key]
}

func fill(t *testing.T, format paste.Format, template string, values ...string) paste.Result {
	t.Helper()
	result, err := paste.Document{Format: format, Declared: byKey}.Fill(parts(template, values...))
	require.NoError(t, err)
	return result
}

func TestFaithfulValuesKeepThePastedBytes(t *testing.T) {
	for template, values := range map[string][]string{
		"k:   <0>  # note\n":     {"abc", "a#b", "a:b", "it's", "2001-01-01", "8080", "-3", "0.5", "true", "yes", "null", "~", "", "abc\n", "8080\n", "abc\r\n"},
		"k: <0>\nl: 1":           {"[a, b]", `{"a": [1, 2]}`, "[a,\n  b]\n", `"007"`, `'it''s'`, `"a\tb #c"`},
		"number: <0>":            {"007", "1.10", "1e3", "0x1f", " 5", "null", "50%"},
		"boolean: <0>":           {"on", "False"},
		"string: <0>":            {"abc", "null", `"1"`, ""},
		"data: <0>":              {"", "\n"},
		`k: "<0>"`:               {"007", "a: b #c", "it's", " a ", strings.ReplaceAll(pem, "\n", `\n`), `{\"a\": 1}`},
		"k: '<0>'":               {`a"\b`},
		"k: |\n  <0>\n":          {"a: b #c", `"'\`, "abc\n", ""},
		"k: |\n  <0>":            {"abc"},
		"k: >+\n  a <0>\n\nl: 1": {"007"},
		"k: [<0>]":               {"a, b", `"a", 007`, "", "[a]"},
		"k: [a, <0>]":            {"", "b"},
		"k: a <0> <0>":           {""},
		"<0>: a":                 {"abc", "8080", "true", `"a: b"`},
		"k: !!str <0>":           {"007"},
		"k: &a <0>\nl: *a":       {"abc"},
		"# <0>\nk: a":            {"a: b"},
		"k:\n  <0>\n":            {"a: 007", "- a", "abc", "8080", "", "abc\n", "[a]", `"007"`, "a: 1\n  b: 2", "|\n    a"},
		"a: &a {}\nk:\n  <0>\n":  {"*a", "<<: *a"},
		"k: [\n  <0>\n]":         {"a, 007,"},
		"k:\n  <0>\n  l: 1":      {"# note", "a: 007"},
		"a: 1\n<0>\nb: 2":        {"c: 007", "", "c:\n  d: 1"},
	} {
		for _, value := range values {
			assert.Equal(t, paste.Result{Text: strings.ReplaceAll(template, "<0>", value)}, fill(t, paste.YAML, template, value), "%q in %q", value, template)
		}
	}
}

func TestADamagedScalarIsWrittenAnew(t *testing.T) {
	for template, values := range map[string][]string{
		"k: <0> # note\nl: 1": {
			"007", "1.10", "1e3", "1_000", "+1", ".inf", "100000000000000000000", "18446744073709551615", "pass #word", "#word", "true #c", "!pw", "!!str a", "&pw", "&a 1", "*a", "*a: b",
			"a: b", "- a", " a", "a ", " ", pem, "a\nadmin: true", "a\n---\nb", "a\n\n", "|", ">", `"a`, `"a" #"`, "[a", "[a] #b", "[&a b]", "{[a]: b}", "@a", "%a", "a:",
		},
		"string: <0>":    {"8080", "true", "yes", "[a]", "{}", "8080\n"},
		"data: <0>":      {"null", "~", `{"a": 1}`},
		"number: <0>":    {"true", "1\n2"},
		"k: [a, <0>, c]": {"a, b", "", "a]", "a: b", "a], z] #"},
		"k: [<0>]":       {"a,", "a], l: [b"},
		"k: {a: <0>}":    {"a, b: c", "a}"},
		"- <0>\n- b":     {"a: b", "a\n- c", "- a"},
		"<0>: a":         {"007", "yes", "null", "<<", "a: b", "[a]", "", " a", "a: 0\nb"},
		"k: &a <0>":      {"007"},
		"é: [é, <0>]":    {"007"},
		"\ufeffk: <0>":   {"007"},
		"a: 1\r\nk: <0>": {"007"},
		"a\n---\nk: <0>": {"007"},
	} {
		for _, value := range values {
			result := fill(t, paste.YAML, template, value)
			assert.Equal(t, strings.ReplaceAll(template, "<0>", fmt.Sprintf("%q", value)), result.Text)
			assert.Len(t, result.Changed, 1, "%q in %q", value, template)
		}
	}
}

func TestOnlyTheDamagedScalarChanges(t *testing.T) {
	for _, test := range []struct {
		reason, template string
		values           []string
		want             string
	}{
		{"the whole scalar is judged", "a: <0><1>\nb: <0>-<1>", []string{"0", "7"}, "a: \"07\"\nb: 0-7"},
		{"a quote or backslash in quotes", `[ "a\t<0>", 'b''<1>' ]`, []string{`x\n`, `'`}, `[ "a\tx\\n", "b''" ]`},
		{"a scalar on several lines", "k: a\n  <0>\n  c\nl: 1", []string{"#b"}, "k: \"a #b c\"\nl: 1"},
		{"a block scalar", "m: &m\n  k: |- # note\n    a <0>\n\n  l: |2\n     <1>\n", []string{"b\nc", "d"}, "m: &m\n  k: \"a b\\nc\" # note\n\n  l: |2\n     d\n"},
		{"a line of a block scalar is no structure", "k: |\n  <0>\n<1>\n", []string{"a\nb: c", "l: 1"}, "k: \"a\\nb: c\\n\"\nl: 1\n"},
		{"characters that YAML forbids or takes for breaks", "k: <0>", []string{"a\x00\x7f\u0085\u2028😀"}, `k: "a\u0000\u007f\u0085\u2028😀"`},
		{"quotes from values", "a: <0><1><0>\nb: <0><2><0>", []string{`"`, "007", `a"\b`}, "a: \"007\"\nb: \"a\\\"\\\\b\""},
		{"a comment", "# <0>\nk: a", []string{"a\nadmin: true"}, "# a admin: true\nk: a"},
		{"a final break in the middle of a comment", "# <0>admin: true\nk: a # <0>\n", []string{"a\n"}, "# aadmin: true\nk: a # a\n\n"},
		{"a comment that would not parse", "k: a # <0>", []string{"a\x11b\xff"}, "k: a # a b "},
		{"a document in a document", "a.yaml: |\n  k: <0>\nb.json: '{\"k\": \"<1>\"}'", []string{"007", `"`}, "a.yaml: \"k: \\\"007\\\"\\n\"\nb.json: \"{\\\"k\\\": \\\"\\\\\\\"\\\"}\""},
		{"a value that is the whole document", "a.yaml: <0>", []string{"k: 007\n"}, `a.yaml: "k: 007\n"`},
	} {
		result := fill(t, paste.YAML, test.template, test.values...)
		assert.Equal(t, test.want, result.Text, test.reason)
		assert.Empty(t, result.Unprotected, test.reason)
	}
}

func TestJSON(t *testing.T) {
	for _, test := range []struct{ template, value, want string }{
		{"{\n\t\"k\" :<0>}", "8080", "{\n\t\"k\" :8080}"},
		{`{"k": <0>}`, `{"a": [1]}`, `{"k": {"a": [1]}}`},
		{`{"k": <0>}`, `"a"`, `{"k": "a"}`},
		{`{"k": <0>}`, "abc", `{"k": "abc"}`},
		{`{"k": <0>}`, "1.10", `{"k": "1.10"}`},
		{`{"k": <0>}`, "", `{"k": ""}`},
		{`{"k": <0>}`, `1, "admin": true`, `{"k": "1, \"admin\": true"}`},
		{`{<0>: 1}`, "1", `{"1": 1}`},
		{`[<0>]`, `1, "a"`, `[1, "a"]`},
		{`[<0>, 3]`, `1, 2`, `["1, 2", 3]`},
		{`["<0>"]`, `a", "b`, `["a\", \"b"]`},
		{`["\ud83d\ude00\/<0>"]`, "a\nb", `["😀/a\nb"]`},
		{`["<0>"]`, `{\"a\": 1}`, `["{\"a\": 1}"]`},
		{"{\n<0>\n\"b\": 1}", `"a": 1,`, "{\n\"a\": 1,\n\"b\": 1}"},
	} {
		result := fill(t, paste.JSON, test.template, test.value)
		assert.Equal(t, test.want, result.Text)
		assert.Empty(t, result.Unprotected, test.template)
	}
}

func TestWhatIsNoDocumentIsPastedAndNamed(t *testing.T) {
	for template, format := range map[string]paste.Format{"k: {{ .a }}-<0>": paste.YAML, "k: {{ f <0> }}": paste.YAML, "text <0>": paste.YAML, "{k: <0>}": paste.JSON} {
		want := paste.Result{Text: strings.ReplaceAll(template, "<0>", "a, b"), Unprotected: []paste.Place{{Names: []string{"v0"}}}}
		assert.Equal(t, want, fill(t, format, template, "a, b"))
	}
	assert.Equal(t, paste.Result{Text: "k: a #b"}, fill(t, paste.Text, "k: <0>", "a #b"))
	assert.Equal(t, paste.Result{Text: "k: 007\n"}, fill(t, paste.YAML, "<0>\n", "k: 007"))
}

func TestPlacesHoldNoValue(t *testing.T) {
	result := fill(t, paste.YAML, "a:\n- b: <0>\n  <1>: {c: <0>}\n  d.yaml: |\n    e: <1>\n    f: <0>\n  g.json: x<1>", "007", "key")
	list := fieldpath.Path{{Key: "a"}, {IsIndex: true}}
	at := func(key string) fieldpath.Path { return append(list[:2:2], fieldpath.Step{Key: key}) }
	assert.Equal(t, []paste.Place{{at("b"), []string{"v0"}}, {list, []string{"v0"}}, {at("d.yaml"), []string{"v0"}}}, result.Changed)
	assert.Equal(t, []paste.Place{{at("g.json"), []string{"v1"}}}, result.Unprotected)
}

func TestBytesThatAreNoText(t *testing.T) {
	for _, format := range []paste.Format{paste.YAML, paste.JSON} {
		_, err := paste.Document{Format: format}.Fill(parts(`["<0><1>"]`, "a", "\xff"))
		assert.Equal(t, paste.NotTextError{Name: "v1"}, err)
	}
}

func TestAValueAloneUnderItsKeyIsAScalar(t *testing.T) {
	for _, template := range []string{"k:\n  <0>\n", "k: # note\n\n  <0>\nl: 1", "-\n  <0>\n- b", "k:\n  <0>\n<1>\n", "<1>\nm:\n  k: &x\n    <0>"} {
		for _, value := range []string{"a #b", "&Xk29fq", "0123", "*pw", "!pw", "@a", `"a`, "|", pem} {
			want := strings.NewReplacer("<0>", fmt.Sprintf("%q", value), "<1>", "z: 007").Replace(template)
			assert.Equal(t, want, fill(t, paste.YAML, template, value, "z: 007").Text)
		}
	}
	assert.Equal(t, "k:\n  \"#a\"\nz: 1", fill(t, paste.YAML, "k:\n  <0>\n<1>", "#a", "z: 1").Text)
	assert.JSONEq(t, `{"k": "0123"}`, fill(t, paste.JSON, "{\"k\":\n  <0>\n}", "0123").Text)
}

func TestABlockScalarAddsNoSecondFinalBreak(t *testing.T) {
	for header, want := range map[string]string{"|": pem, ">": pem, "|2": pem, "|-": pem, "|+": pem + "\n"} {
		assert.Equal(t, fmt.Sprintf("k: %q\n", want), fill(t, paste.YAML, "k: "+header+"\n  <0>\n", pem).Text, header)
	}
}

func TestJSONWithAMarkCommentsOrTrailingCommas(t *testing.T) {
	for _, template := range []string{
		"\ufeff{\"k\": \"<0>\"}", "// it's \"a\n{\"k\": \"<0>\" // b\r\n}", `{/* " */ "k"/**/: "<0>", "l": "http://a/*,]"}`, `{"k": ["<0>", /* a */ ],}`,
	} {
		assert.Equal(t, paste.Result{Text: strings.ReplaceAll(template, "<0>", "a//b")}, fill(t, paste.JSON, template, "a//b"))
		result := fill(t, paste.JSON, template, `C:\temp\new`)
		assert.Equal(t, strings.ReplaceAll(template, "<0>", `C:\\temp\\new`), result.Text)
		assert.Empty(t, result.Unprotected, template)
	}
	for _, test := range []struct{ template, value, want string }{
		{`{"k": <0>,}`, `{"a": 1, /* b */}`, `{"k": {"a": 1, /* b */},}`},
		{`{"k": <0>,}`, `[1] // b`, `{"k": "[1] // b",}`},
		{`[<0>,]`, `1, 2`, `[1, 2,]`},
		{"[1 // <0>\n]", "a\n, 2", "[1 // a , 2\n]"},
		{"[1 /* <0> */]", "a\nb", "[1 /* a\nb */]"},
		{"[1 /* <0> */]", "*/, 2 /*", "[1 /*  * /, 2 /*  */]"},
		{"[1 /* <0>/ */]", "*", "[1 /*  * / */]"},
	} {
		assert.Equal(t, test.want, fill(t, paste.JSON, test.template, test.value).Text)
	}
}
