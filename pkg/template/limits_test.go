package template_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/pkg/template"
)

const (
	doubledList = `{{ $l := list 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}`
	cyclicDict  = `{{ $d := dict }}{{ $_ := set $d "self" $d }}`
)

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	return text
}

var hostileValues = values{"mib": strings.Repeat("a", 1<<20), "bomb": aliasBomb(), "deep": strings.Repeat("[", 5000) + strings.Repeat("]", 5000)}

var runaways = []struct{ reason, source, limit string }{
	{"an empty loop", `{{ range 1000000000000 }}{{ end }}`, "step"},
	{"nested loops", `{{ $l := until 9999 }}{{ range $l }}{{ range $l }}{{ continue }}{{ end }}{{ end }}`, "step"},
	{"a loop that compares", `{{ range 1000000 }}{{ if eq $.mib $.mib }}{{ end }}{{ end }}`, "step"},
	{"templates that fan out", `{{ define "f" }}{{ if . }}{{ template "f" (rest .) }}{{ template "f" (rest .) }}{{ end }}{{ end }}{{ template "f" (until 60) }}`, "step"},
	{"many variables", strings.Repeat("{{$a:=1}}", 30000), "step"},
	{"a loop that prints values", `{{ range 99 }}{{ $.mib }}{{ end }}`, "memory"},
	{"a loop that prints text", `{{ range 999999 }}` + strings.Repeat("x", 100) + `{{ end }}`, "memory"},
	{"a loop that prints empty values", `{{ $e := "" }}{{ range 9999999 }}{{ $e }}{{ end }}`, "memory"},
	{"a doubled string", `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`, "memory"},
	{"repeat", `{{ repeat 9000000000000000000 "xx" }}`, "memory"},
	{"until", `{{ until 2000000000 }}`, "memory"},
	{"a counter that wraps around", `{{ untilStep 9223372036854775806 9223372036854775807 2 }}`, "memory"},
	{"seq", `{{ seq 1 -1 -2000000000 }}`, "memory"},
	{"indent", `{{ repeat 9999 "\n" | indent 99999 }}`, "memory"},
	{"random text", `{{ randAlphaNum 2000000000 }}`, "step"},
	{"random bytes", `{{ randBytes 2000000000 }}`, "memory"},
	{"printf widths", `{{ printf "%999999d" (until 9999) }}`, "memory"},
	{"printf widths from arguments", `{{ printf (repeat 999 "%[1]*[1]d") 999999 }}`, "memory"},
	{"printf of one argument again and again", `{{ printf (repeat 999 "%[1]s") .mib }}`, "memory"},
	{"replace", `{{ replace "" .mib .mib }}`, "memory"},
	{"wrapWith", `{{ wrapWith 1 .mib .mib }}`, "memory"},
	{"join", `{{ until 9999 | join .mib }}`, "memory"},
	{"split", `{{ split "" .mib }}`, "memory"},
	{"uniq", `{{ until 99999 | uniq }}`, "step"},
	{"a replacement for each match", `{{ regexReplaceAll "" (trunc 9999 .mib) .mib }}`, "memory"},
	{"a search that reads to the end for each match", `{{ regexFindAll "a*b|a" (trunc 200000 .mib) -1 }}`, "step"},
	{"a large pattern", `{{ regexMatch "(a?){1000}b" .mib }}`, "step"},
	{"a doubled list, printed", doubledList + `{{ $l }}`, "step"},
	{"a doubled list as JSON", doubledList + `{{ toJson $l }}`, "step"},
	{"a doubled list, copied", doubledList + `{{ deepCopy $l }}`, "step"},
	{"a doubled list as a key", doubledList + `{{ dict $l 1 }}`, "step"},
	{"a list doubled flat", `{{ $l := list 1 }}{{ range 60 }}{{ $l = concat $l $l }}{{ end }}`, "step"},
	{"a method that grows text", `{{ $s := "2" }}{{ range 99 }}{{ $s = now.Format (print $s $s) }}{{ end }}`, "method argument"},
	{"bcrypt in a loop", `{{ range 9999 }}{{ bcrypt "x" }}{{ end }}`, "cryptography"},
	{"derivePassword in a loop", `{{ range 9999 }}{{ derivePassword 1 "pin" "a" "b" "c" }}{{ end }}`, "cryptography"},
	{"keys in a loop", `{{ range 9999 }}{{ genPrivateKey "ecdsa" }}{{ end }}`, "cryptography"},
	{"a DSA key besides other work", `{{ genPrivateKey "ecdsa" }}{{ genPrivateKey "dsa" }}`, "cryptography"},
	{"recursion", `{{ define "f" }}{{ range 1 }}{{ template "f" }}{{ end }}{{ end }}{{ template "f" }}`, "nesting"},
	{"nested blocks", strings.Repeat("{{ if 1 }}", 300) + strings.Repeat("{{ end }}", 300), "nesting"},
	{"a dict that holds itself, printed", cyclicDict + `{{ $d }}`, "nesting"},
	{"a dict that holds itself, converted", cyclicDict + `{{ int $d }}`, "nesting"},
	{"a dict that holds itself, merged", cyclicDict + `{{ merge $d $d }}`, "nesting"},
	{"deep JSON", `{{ fromJson .deep }}`, "nesting"},
	{"a deep fragment", `{{ .deep | indent 0 }}`, "nesting"},
	{"very deep YAML", strings.Repeat("[", 20000), "nesting"},
	{"an anchor that holds itself", `&a [*a]`, "nesting"},
	{"aliases", aliasBomb(), "alias expansion"},
	{"aliases in a fragment", `{{ .bomb | indent 0 }}`, "alias expansion"},
	{"aliases in fromYaml", `{{ fromYaml .bomb }}`, "alias expansion"},
	{"aliases of a long value", `[&a {{ .mib }}, *a, *a, *a, *a, *a]`, "alias expansion"},
	{"dense YAML", "[" + strings.Repeat("1,", 500000) + "]", "memory"},
	{"a long template", strings.Repeat("x", 30<<20), "memory"},
	{"many actions", strings.Repeat("{{1}}", 200_000), "memory"},
	{"one long action", `{{ list "}}" ` + strings.Repeat("1 ", 500_000) + "}}", "memory"},
}

func TestRunawaysNameTheirLimit(t *testing.T) {
	for _, c := range runaways {
		t.Run(c.reason, func(t *testing.T) {
			_, err := structured(hostileValues).YAML(c.source, nil)
			require.ErrorContains(t, err, "exceeds the "+c.limit+" limit")
		})
	}
}

func TestTemplatesShareABudget(t *testing.T) {
	renderer := structured(hostileValues)
	var err error
	rendered := 0
	for ; err == nil && rendered < 100; rendered++ {
		_, err = renderer.Text("{{ .mib }}")
	}
	require.ErrorContains(t, err, "memory limit")
	assert.Greater(t, rendered, 16)
}

func manyValues(count int) values {
	many := values{}
	for i := range count {
		many[fmt.Sprintf("key%05d", i)] = fmt.Sprintf("value-%099d", i)
	}
	return many
}

func literalFor(many values) string {
	var source strings.Builder
	for key := range many {
		fmt.Fprintf(&source, "%s: {{ .%[1]s }}\n", key)
	}
	return source.String()
}

func TestAFullSecretIsBelowTheLimits(t *testing.T) {
	many := manyValues(10_000)
	for reason, source := range map[string]string{
		"key by key":     literalFor(many),
		"a loop":         "{{ range $k, $v := . }}\n{{ $k | lower }}: {{ $v | b64enc | b64dec | quote }}{{ end }}",
		"a built dict":   "{{ $d := dict }}{{ range $k, $v := . }}{{ $_ := set $d $k (index $ $k) }}{{ end }}{{ toYaml $d }}",
		"through JSON":   "{{ toJson . | fromJson | toJson }}",
		"YAML as a text": "{{ $text := toYaml . }}{{ $text | indent 0 }}",
	} {
		for _, renderer := range []*template.Renderer{structured(many), pasted(many)} {
			got, err := renderer.StringMap(source)
			require.NoError(t, err, reason)
			require.Equal(t, many, got, reason)
		}
	}
	renderer := structured(many)
	for key, want := range many {
		got, err := renderer.Text("{{ ." + key + " | trim }}")
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestEveryPricedFunctionExists(t *testing.T) {
	assert.Subset(t, template.FunctionNames(), template.PricedNames())
}
