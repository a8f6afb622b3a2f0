package template_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/template"
)

type (
	object = map[string]any
	list   = []any
	values = map[string]string
)

func structured(v values) *template.Renderer { return template.New(v, template.Options{}) }
func pasted(v values) *template.Renderer     { return template.New(v, template.Options{Paste: true}) }

var sample = values{
	"pw": "ab #c", "lines": "one\ntwo", "pem": "one\ntwo\n", "empty": "", "quotes": `it's "x" \`, "n": "3", "merge": "<<",
	"map": "a: 1\nb: [x]", "items": "- x\n- z", "json": `{"a":1,"b":["x"]}`, "array": `[1,"x"]`, "note": "# nothing",
	"two-docs": "a: 1\n---\nb: 2", "one-doc": "---\na: 1\n---\n", "code": "{{ .pw }}", "csv": "a, b", "alias": "*a",
	"deep": strings.Repeat("[", 20_000),
}

type yamlCase struct{ reason, source, wantJSON string }

func checkYAML(t *testing.T, cases []yamlCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.reason, func(t *testing.T) {
			got, err := structured(sample).YAML(c.source, nil)
			require.NoError(t, err)
			text, err := json.Marshal(got)
			require.NoError(t, err)
			assert.JSONEq(t, c.wantJSON, string(text))
		})
	}
}

func TestAValueIsOneScalar(t *testing.T) {
	checkYAML(t, []yamlCase{
		{"JSON stays a string", `v: {{ .array }}`, `{"v":"[1,\"x\"]"}`},
		{"commas add no items", `[{{ .csv }}]`, `["a, b"]`},
		{"printf makes no key", `{{ printf "%s: %s" .n .n }}`, `"3: 3"`},
		{"an empty value is not null", `v: {{ .empty }}`, `{"v":""}`},
		{"a whole template is a scalar where the schema is silent", `{{ .map }}`, `"a: 1\nb: [x]"`},
		{"a value is never run", `v: {{ .code }}`, `{"v":"{{ .pw }}"}`},
		{"a key from a value is no merge key", "{{ .merge }}: {a: 1}", `{"<<":{"a":1}}`},
		{"a value in a comment stays there", "a: 1 # {{ .map }}\n# {{ .map }}", `{"a":1}`},
		{"constants are the author's text", `{{ "a: " }}{{ 007 }}{{ "b: no" | nindent 0 }}`, `{"a":7,"b":false}`},
		{"a computed float is a number", `v: {{ mulf 1000 1000 }}`, `{"v":1000000}`},
		{"tags type a value", "a: !!str {{ .n }}\nb: !!int '{{ .n }}'\nc: !!binary {{ b64enc .pw }}", `{"a":"3","b":3,"c":"ab #c"}`},
		{"indentation before an encoding is data", "v: {{ .n | indent 2 | b64enc }}", `{"v":"ICAz"}`},
	})
}

func TestQuotesAndEscapes(t *testing.T) {
	const exact = `{"v":"it's \"x\" \\"}`
	checkYAML(t, []yamlCase{
		{"quote keeps a number a string", `v: {{ .n | quote }}`, `{"v":"3"}`},
		{"squote needs no escapes", `v: {{ squote .quotes }}`, exact},
		{"doubled apostrophes are undone", `v: '{{ .quotes | replace "'" "''" }}'`, exact},
		{"also before squote", `v: {{ .quotes | replace "'" "''" | squote }}`, exact},
		{"backslash escapes are undone", `v: "{{ .quotes | replace "\\" "\\\\" | replace "\"" "\\\"" }}"`, exact},
		{"JSON without its quotes is an escape", `v: "{{ .quotes | toJson | trimAll "\"" }}"`, exact},
		{"escapes for another language stay", `v: {{ .quotes | replace "'" "''" }}`, `{"v":"it''s \"x\" \\"}`},
		{"quote in a block scalar keeps its escapes", "v: |-\n  A={{ .lines | quote }}", `{"v":"A=\"one\\ntwo\""}`},
		{"quote in single quotes keeps its escapes", `v: '{"a":{{ .lines | quote }}}'`, `{"v":"{\"a\":\"one\\ntwo\"}"}`},
		{"quote of several arguments is one scalar", `v: {{ quote .n .pw }}`, `{"v":"\"3\" \"ab #c\""}`},
		{"quote of nothing is empty", `v: {{ fromJson .pw | quote }}`, `{"v":""}`},
	})
}

func TestBlockScalars(t *testing.T) {
	checkYAML(t, []yamlCase{
		{"the block ends in a line break", "v: |\n{{- .lines | nindent 2 }}\n", `{"v":"one\ntwo\n"}`},
		{"a final line break is not doubled", "v: |\n{{- .pem | nindent 2 }}\n", `{"v":"one\ntwo\n"}`},
		{"unless the author keeps breaks", "v: &a |+\n{{- .pem | nindent 2 }}\n", `{"v":"one\ntwo\n\n"}`},
		{"an empty value gives an empty block", "v: |\n{{- .empty | nindent 2 }}\nw: 1", `{"v":"","w":1}`},
		{"a value is not folded", "v: >-\n  a\n  {{ .lines }}\n  b", `{"v":"a one\ntwo b"}`},
		{"deeper indentation is text", "v: |\n  k:\n{{ .map | indent 4 }}\n", `{"v":"k:\n  a: 1\n  b: [x]\n"}`},
		{"toYaml is text", "v: |\n  k:{{ .items | splitList \"\\n\" | toYaml | nindent 4 }}\n", `{"v":"k:\n  - '- x'\n  - '- z'\n"}`},
		{"indent may be trimmed", "v: |-\n  {{ .lines | indent 2 | trim }}", `{"v":"one\ntwo"}`},
		{"text that is no YAML, or too deep for it, is text", "v: |-\n{{ .deep | indent 2 }}", `{"v":"` + sample["deep"] + `"}`},
		{"a comment is text", "v: |-\n  a\n{{ .note | indent 2 }}", `{"v":"a\n# nothing"}`},
	})
}

func TestFragments(t *testing.T) {
	const fields = `{"a":1,"b":["x"]}`
	checkYAML(t, []yamlCase{
		{"toJson in line", `v: {{ .array | fromJson | toJson }}`, `{"v":[1,"x"]}`},
		{"a function before indent", "v:{{ .map | upper | nindent 2 }}", `{"v":{"A":1,"B":["X"]}}`},
		{"a function after indent", "v:{{ .map | nindent 2 | upper }}", `{"v":{"A":1,"B":["X"]}}`},
		{"toYaml as the document", `{{ toYaml (fromJson .json) }}`, fields},
		{"entries among siblings", "v:\n  c: 1\n{{ .map | indent 2 }}\n  d: 2", `{"v":{"a":1,"b":["x"],"c":1,"d":2}}`},
		{"items among siblings", "v:\n- first\n{{- nindent 0 .items }}\n- last", `{"v":["first","x","z","last"]}`},
		{"after a dash, with siblings", "- {{ .json | fromJson | toYaml | indent 2 | trim }}\n  c: 1", `[{"a":1,"b":["x"],"c":1}]`},
		{"a list after a dash is nested", "- {{ .array | fromJson | toJson }}\n- 2", `[[1,"x"],2]`},
		{"JSON on its own line in brackets", "{\"v\":\n  {{ .json | fromJson | toJson }}\n}", `{"v":` + fields + `}`},
		{"an empty map among siblings", "a: 1\n{{ dict | toYaml }}\nb: 2", `{"a":1,"b":2}`},
		{"an empty list alone", "v:\n  {{ list | toYaml }}", `{"v":[]}`},
		{"an empty fragment among entries", "v:{{ .empty | nindent 2 }}\n  a: 1", `{"v":{"a":1}}`},
		{"a comment among items", "v:{{ .note | nindent 2 }}\n  - a", `{"v":["a"]}`},
		{"an empty fragment alone is null", "v:{{ .empty | nindent 2 }}\nw: 1", `{"v":null,"w":1}`},
		{"an empty value among entries", "a: 1\n{{ .empty }}\nb: 2", `{"a":1,"b":2}`},
		{"an empty value below its key", "a:\n  {{ .empty }}\n{{ .empty }}\nb: 2", `{"a":"","b":2}`},
		{"index is a reference, and empty documents do not count", `v:{{ index . "one-doc" | nindent 2 }}`, `{"v":{"a":1}}`},
		{"data keeps a final line break and odd keys", `{{ dict .merge .pem | toYaml }}`, `{"<<":"one\ntwo\n"}`},
		{"data is read when it is printed", `{{ $d := dict }}[{{ toJson $d }}, {{ set $d "a" 1 | toJson }}]`, `[{},{"a":1}]`},
		{"a key may be JSON", `{{ toJson .pw }}: 1`, `{"ab #c":1}`},
		{"a merged fragment replaces no key", "a: mine\n<<: {{ .json | fromJson | toJson }}", `{"a":"mine","b":["x"]}`},
		{"a fragment replaces merged defaults", "<<: {a: 0, c: 0}\n{{ .map | indent 0 }}", `{"a":1,"b":["x"],"c":0}`},
		{"an alias repeats a fragment", "v: &a{{ .map | nindent 2 }}\nw: *a", `{"v":` + fields + `,"w":` + fields + `}`},
		{"CRLF and a byte-order mark change nothing", "\uFEFFv:\r\n  c: 1\r\n{{ .map | indent 2 }}\r\n", `{"v":{"a":1,"b":["x"],"c":1}}`},
	})
}

func TestStructureErrors(t *testing.T) {
	for _, c := range []struct{ reason, source, want string }{
		{"a fragment cannot override", "a: 1\n{{ .map | indent 0 }}", "line 2, column 4: duplicate key: the fragment"},
		{"nor be overridden", "{{ .map | indent 0 }}\na: 1", "line 2, column 1: duplicate key a"},
		{"a second document would be lost", "a: 1\n---\nb: 2", "line 3, column 1: invalid YAML: there is more than one document"},
		{"also in a fragment", `v:{{ index . "two-docs" | nindent 2 }}`, "field v: the value is used as a fragment: invalid YAML: there is more"},
		{"a fragment sees no anchor of the author's", "a: &a 1\nb:{{ .alias | nindent 2 }}", "an alias names no anchor"},
		{"a map does not fit among items", "v:\n  {{ dict | toYaml }}\n  - a", "does not fit among the lines"},
		{"a tag is the author's", "v: !{{ .n }} x", "a value cannot be part of a tag or an anchor"},
		{"so is an anchor", "v: &{{ .n }} x", "a value cannot be part of a tag or an anchor"},
		{"and an alias", "a: &a 1\nv: *{{ .n }}", "line 2, column 1: invalid YAML: an alias names no anchor"},
		{"a value cannot be merged", "<<: {{ .json }}", "a << key takes a map"},
		{"a value among keys gets a hint", "a: 1\n{{ .map }}\nb: 2", "pipe it through indent or nindent"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			_, err := structured(sample).YAML(c.source, nil)
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestStringMap(t *testing.T) {
	input := values{"pin": "007", "binary": "\xff\x00\xfe", "doc": "a: one\nb: 2"}
	for _, c := range []struct {
		reason, source string
		want           values
	}{
		{"values arrive unchanged", "{{ range $k, $v := . }}\n{{ $k }}: {{ $v }}{{ end }}", input},
		{"also through toYaml", "{{ toYaml . }}", input},
		{"a whole value is a fragment", "# all of it\n{{ .doc }}\n", values{"a": "one", "b": "2"}},
		{"an indented value stays a string", "v:{{ .doc | nindent 2 }}\nw:{{ .pin | nindent 2 }}", values{"v": input["doc"], "w": "007"}},
		{"JSON becomes its text", "v: {{ list .pin | toJson }}\nw: {{ toJson .pin }}", values{"v": `["007"]`, "w": "007"}},
		{"constants read as in kubectl", "a: 010\nb: yes\nc:\nd: 1.10", values{"a": "8", "b": "true", "c": "", "d": "1.1"}},
		{"no output is no keys", "{{ if false }}a: b{{ end }}", values{}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			got, err := structured(input).StringMap(c.source)
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
	for source, want := range map[string]string{
		"a: [1]":     "line 1, column 4: field a: a string is needed here",
		"- a":        "a map of strings is needed",
		"{{ .pin }}": "a map of strings is needed",
	} {
		_, err := structured(input).StringMap(source)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestPasteLetsValuesShapeTheDocument(t *testing.T) {
	got, err := pasted(sample).YAML("pw: {{ .pw }}\nv: {{ .array }}\nb: 0\n{{ .map }}\ne: {{ .empty }}\n---\nlost: 1", nil)
	require.NoError(t, err)
	assert.Equal(t, object{"pw": "ab", "v": list{int64(1), "x"}, "a": int64(1), "b": list{"x"}, "e": nil}, got)
}

func TestDelimiters(t *testing.T) {
	got, err := template.New(sample, template.Options{LeftDelimiter: "[[", RightDelimiter: "]]"}).StringMap(`v: "{{ .n }} [[ .pw ]]"`)
	require.NoError(t, err)
	assert.Equal(t, values{"v": "{{ .n }} ab #c"}, got)
}
