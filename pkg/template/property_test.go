package template_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/template"
)

// position is a place that YAML or a template allows for the value .v.
type position struct {
	source string
	want   func(v string) any
}

func asField(v string) any { return object{"k": v} }
func asItem(v string) any  { return list{"a", v, "b"} }
func asKey(v string) any   { return object{"p" + v: "x"} }

func between(before, after string) func(string) any {
	return func(v string) any { return object{"k": before + v + after} }
}

func clipped(v string) any {
	if v != "" && !strings.HasSuffix(v, "\n") {
		v += "\n"
	}
	return object{"k": v, "z": "x"}
}

var positions = []position{
	{"{{ .v }}", func(v string) any { return v }},
	{"k: {{ .v }}", asField},
	{"k:\n  {{ .v }}\n", asField},
	{"k: a{{ .v }}b # {{ .v }}", between("a", "b")},
	{"k: a\n  b{{ .v }}\n  c", between("a b", " c")},
	{`k: "{{ .v }}"`, asField},
	{`k: "a\t{{ .v }}\n"`, between("a\t", "\n")},
	{`k: '{{ .v }}'`, asField},
	{"k: 'a''\n  {{ .v }}\n  b'", between("a' ", " b")},
	{"k: |-\n  {{ .v }}\n", asField},
	{"k: |-\n{{- .v | nindent 2 }}\n", asField},
	{"k: |\n{{ indent 4 .v }}\nz: x", clipped},
	{"k: |+\n  a\n{{ .v | indent 2 }}\n\n", between("a\n", "\n\n")},
	{"k: >-\n  a\n  {{ .v }}\n  b", between("a ", " b")},
	{"k: >\n{{- .v | nindent 2 }}\nz: x", clipped},
	{"k: !!str {{ .v }}", asField},
	{"{k: {{ .v }}}", asField},
	{"- a\n- {{ .v }}\n- b", asItem},
	{"- a\n-\n  {{ .v }}\n- b", asItem},
	{"[a, {{ .v }}, b]", asItem},
	{"[a,\n  {{ .v }}\n, b]", asItem},
	{"p{{ .v }}: x", asKey},
	{`"p{{ .v }}": x`, asKey},
	{"? p{{ .v }}\n: x", asKey},
	{"{p{{ .v }}: x}", asKey},
	{"{{ .v }}: {{ .v }}", func(v string) any { return object{v: v} }},
	{"k: &a {{ .v }}\nz: *a", func(v string) any { return object{"k": v, "z": v} }},
	{"<<: {k: {{ .v }}}", asField},
	{"k: {{ .v | quote }}", asField},
	{"k: {{ .v | squote }}", asField},
	{`k: {{ printf "%q" .v }}`, asField},
	{`k: '{{ .v | replace "'" "''" }}'`, asField},
	{"k:{{ .v | quote | nindent 2 }}", asField},
	{"k: {{ .v | toJson }}", asField},
	{"k:{{ .v | toYaml | nindent 2 }}", asField},
	{"{{ dict \"k\" .v | toYaml }}", asField},
	{"- a\n{{ list .v | toYaml }}\n- b", asItem},
	{`k: {{ (dict "k" .v | toJson | fromJson).k }}`, asField},
	{`k: {{ printf "a%sb" .v }}`, between("a", "b")},
	{"{{ $x := .v }}k: {{ $x }}", asField},
	{"{{ with list .v }}k: {{ first . }}{{ end }}", asField},
	{"{{ range $v := . }}k: {{ $v }}{{ end }}", asField},
	{`{{ define "f" }}k: {{ . }}{{ end }}{{ template "f" .v }}`, asField},
	{`k: {{ block "f" .v }}{{ . }}{{ end }}`, asField},
}

var significant = []string{
	": ", ":", " #", "#", "- ", "-", "? ", ",", "[", "]", "{", "}", "&a ", "*a", "!", "!!int ", "|", ">", "'", "''", `"`, `\`, `\n`, "%", "@", "`",
	"\n", "\n\n", "\r\n", "\r", "\t", " ", "  ", "---", "\n---\n", "...", "<<", "=", "~", "null", "true", "no", "007", "1.10", "1e3", "0x1F", ".inf",
	"2001-01-01", "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\uFEFF", "\uFFFE", "é", "😀", "{{ .v }}", "Z0Z", ": 0", "z: x", "a",
}

func checkPosition(t *testing.T, p position, v string) {
	t.Helper()
	want := p.want(v)
	// With every scalar declared a string, no value is read as a number.
	place := schema{is: template.TypeString}
	switch want.(type) {
	case object:
		place = schema{template.TypeObject, place}
	case list:
		place = schema{template.TypeArray, place}
	}
	got, err := structured(values{"v": v}).YAML(p.source, place)
	if utf8.ValidString(v) {
		require.NoError(t, err, "%q in %q", v, p.source)
		require.Equal(t, want, got, "%q in %q", v, p.source)
	} else if !strings.Contains(p.source, "fromJson") {
		require.ErrorContains(t, err, "not UTF-8", "%q in %q", v, p.source)
	}
}

func randomText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(7) {
		text.WriteString(significant[random.IntN(len(significant))])
	}
	return text.String()
}

func TestEveryValueArrivesInEveryPosition(t *testing.T) {
	texts := append([]string{"", "\xff"}, significant...)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		texts = append(texts, randomText(random))
	}
	for _, v := range texts {
		for _, p := range positions {
			checkPosition(t, p, v)
		}
	}
}

func TestAnyBytesArriveInAStringMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		v := randomText(random) + string([]byte{byte(random.UintN(256)), 0xff}) + randomText(random)
		got, err := structured(values{"v": v}).StringMap(
			"a: {{ .v }}\nb: {{ quote .v }}\nc: |-\n{{ .v | indent 2 }}\nd: {{ toJson .v }}\n{{ toYaml . }}")
		require.NoError(t, err, "%q", v)
		require.Equal(t, values{"a": v, "b": v, "c": v, "d": v, "v": v}, got)
	}
}

func TestAFragmentStaysInsideItsNode(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	accepted := 0
	for range 3000 {
		v := randomText(random)
		got, err := structured(values{"v": v}).YAML("a: &a before\nk:{{ .v | nindent 2 }}\nz: after", nil)
		if err != nil {
			continue
		}
		accepted++
		fields, _ := got.(object)
		require.Equal(t, object{"a": "before", "k": fields["k"], "z": "after"}, got, strconv.Quote(v))
	}
	assert.Greater(t, accepted, 500)
}
