package template_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/paste"
	"inlay.dev/inlay/pkg/template"
)

var pipelines = flag.Int("pipelines", 4000, "the number of random pipelines to compare with pasting")

var harmless = values{
	"p": "abc", "q": "Def", "n": "42", "empty": "", "csv": "red,green", "pem": "one\ntwo\n",
	"yaml": "a: 1\nb: [x]", "encoded": "YTogMQpiOiBbeF0=", "json": `{"a":"b","c":[1]}`,
}

// Each idiom gives what pasting gives, and with an awkward .p it gives the same around that value.
func TestIdiomsMeanWhatTheyDoWhenPasted(t *testing.T) {
	const awkward = "a #b\": 'c'\\\nadmin: true"
	for _, source := range []string{
		`{{ $q := .p | quote }}v: {{ $q }}`,
		`v: {{ .p | quote | default "x" }}`,
		`v: {{ printf "\"%s\"" .p }}`,
		`v: {{ printf "'%s'" .p }}`,
		`v: {{ printf "%s" (quote .p) }}`,
		`v: {{ print "\"" .p "\"" }}`,
		`v: {{ ternary (quote .p) "null" true }}`,
		`v: {{ ternary (quote .p) "null" false }}`,
		`v: {{ coalesce .empty (squote .p) }}`,
		`v: {{ .p | quote | trim }}`,
		`v: {{ .p | quote | b64enc | b64dec }}`,
		`v: {{ .n | quote | upper }}`,
		`v: {{ list .p | toJson | toString }}`,
		`{{ $j := dict "k" .p | toJson }}v: {{ $j }}`,
		`{{ define "f" }}v: {{ . }}{{ end }}{{ template "f" (toJson .p) }}`,
		`{{ with dict "k" (quote .p) }}v: {{ .k }}{{ end }}`,
		`{{ range list (quote .p) "[]" }}
- {{ . }}{{ end }}`,
		`v: {{ .encoded | b64dec | nindent 2 }}`,
		`{{ $block := .yaml | nindent 2 }}v:{{ $block }}`,
		`v:{{ .empty | default "a: 1" | nindent 2 }}`,
		`v:{{ .yaml | replace "x" "\"y\"" | nindent 2 }}`,
		`v:{{ printf "a: %s\nb: %s" .p .q | nindent 2 }}`,
		`v:{{ dict "k" .p | toYaml | printf "%s\nl: 1" | nindent 2 }}`,
		`v: {{ .empty | default "[]" }}`,
		`v: {{ .empty | default "{}" }}`,
		`v: {{ .empty | default list }}`,
		`v: {{ .empty | default "yes" }}`,
		`v: {{ .empty | default "\"007\"" }}`,
		`v: {{ printf "{\"a\": %s}" (toJson .p) }}`,
		`v: {{ printf "[%q, %q]" .p .q }}`,
		`v: [{{ list (quote .p) (quote .q) | join ", " }}]`,
		`v: ["{{ list .p .q | join "\", \"" }}"]`,
		`v: ["{{ .csv | replace "," "\",\"" }}"]`,
		`v: {{ regexReplaceAll "([a-z]+),?" .csv "\"$1\"," | printf "[%s]" }}`,
		`v: {{ .json | fromJson | toJson | replace "\"" "'" }}`,
		`v: '{{ .json | fromJson | toJson | replace "'" "''" }}'`,
		`v: "{{ .json | fromJson | toJson | replace "\"" "\\\"" }}"`,
		`v: "{{ printf "a\\n%s" .p }}"`,
		`v: "{{ js .p }}"`,
		"v: |\n  {{ .pem | replace \"\\n\" \"\\n  \" }}\nw: 1",
		"v: |\n  {{ regexReplaceAll \"\\n\" .pem \"\\n  \" }}\nw: 1",
		"v: |\n{{ regexReplaceAll \"(?m)^\" .pem \"  \" }}\nw: 1",
		"v: |\n  {{ splitList \"\\n\" .pem | join \"\\n  \" }}\nw: 1",
		"v: |\n{{ printf \"%s\\n%s\" .pem .q | indent 2 }}\n",
		"v:\n  {{ .yaml | replace \"\\n\" \"\\n  \" }}",
		"v: {{ printf \"|-\\n%s\" (indent 2 .p) }}",
		"v:\n{{ range list .p .q }}{{ printf \"- %s\\n\" . }}{{ end }}",
		"v:\n{{ range $k, $v := dict \"a\" .p \"b\" .q }}  {{ printf \"%s: %s\" $k $v }}\n{{ end }}",
		`v: {{ "[X]" | replace "X" .p }}`,
	} {
		want, err := pasted(harmless).YAML(source, nil)
		require.NoError(t, err, source)
		got, err := structured(harmless).YAML(source, nil)
		if assert.NoError(t, err, source) {
			assert.Equal(t, want, got, source)
		}

		input := values{"p": awkward}
		for key, value := range harmless {
			if key != "p" {
				input[key] = value
			}
		}
		got, err = structured(input).YAML(source, nil)
		if assert.NoError(t, err, source) {
			assert.Equal(t, strings.ReplaceAll(asJSON(t, want), "abc", strings.Trim(asJSON(t, awkward), `"`)), asJSON(t, got), source)
		}
	}
}

func asJSON(t *testing.T, data any) string {
	t.Helper()
	text, err := json.Marshal(data)
	require.NoError(t, err)
	return string(text)
}

func TestWhatYAMLCannotReadThereIsOneScalar(t *testing.T) {
	checkYAML(t, []yamlCase{
		{"an address", `v: {{ printf "[%s]:%s" .pw .n }}`, `{"v":"[ab #c]:3"}`},
		{"beside results that it can read", "a: {{ quote .n }}\nb: [{{ printf \"%s]\" .n }}, {{ default \"[]\" .empty }}]\nc: {{ default \"*\" .empty }}\nd: {{ default \"{}\" .empty }}", `{"a":"3","b":["3]",[]],"c":"*","d":{}}`},
		{"JSON in double quotes", "a: \"{\\\"k\\\": {{ toJson .n }}}\"\nb: {{ quote .n }}", `{"a":"{\"k\": \"3\"}","b":"3"}`},
		{"lines", "a: {{ printf \"%s\\n%s\" .n .pw }}\nb: {{ quote .n }}", `{"a":"3\nab #c","b":"3"}`},
		{"lines in quotes are not folded", `v: "{{ printf "%s\n%s\n" .n .pw }}"`, `{"v":"3\nab #c\n"}`},
		{"a header in a list", `- {{ printf "X-Token: %s" .pw }}`, `["X-Token: ab #c"]`},
		{"a colour", `v: {{ .empty | default "#fff" }}`, `{"v":"#fff"}`},
		{"another program's template", `v: {{ printf "{{ %s }}" .n }}`, `{"v":"{{ 3 }}"}`},
		{"a value that equals a constant is still a value", `v: {{ if eq .array "[1,\"x\"]" }}{{ .array }}{{ end }}`, `{"v":"[1,\"x\"]"}`},
	})
}

func TestADefaultIsTextWhereOnlyTextCanGo(t *testing.T) {
	const source = "a: {{ .empty | default \"007\" }}\nb: {{ .empty | default \"[]\" }}\nc: {{ .empty | default \"yes\" | quote }}\nd: 1.{{ .empty | default \"10\" }}"
	got, err := structured(sample).YAML(source, objectOf(template.TypeString))
	require.NoError(t, err)
	assert.Equal(t, object{"a": "007", "b": "[]", "c": "yes", "d": "1.10"}, got)

	texts, err := structured(sample).StringMap(source)
	require.NoError(t, err)
	assert.Equal(t, values{"a": "007", "b": "[]", "c": "yes", "d": "1.10"}, texts)
}

func TestWhatCannotBeMadeSafeNamesItsLine(t *testing.T) {
	for source, want := range map[string]string{
		"a: 1\nv: {{ printf \"[%q]\" .pw | abbrev 8 }}":                       "line 2, column 7: abbrev mixes values with the quotes, brackets or line breaks around them; apply it to the value before",
		"a: 1\nv: {{ dict \"k\" \"X\" | toJson | replace \"X\" .pw }}":        "line 2, column 7: replace mixes values",
		"a: 1\nv: {{ regexReplaceAll `\\w` .csv `'$0'` | printf `[%s]` }}":    "line 2, column 7: field v: the quotes or brackets that the action prints need commas",
		"a: 1\nv: x{{ dict `k` .pw | toYaml }}":                               "line 2, column 4: field v: what toYaml or toJson prints would become part of a string",
		"a: 1\n{{ $q := quote .pw }}v: {{ $q }}-suffix":                       "line 2, column ",
		"a: 1\nv: [{{ list .n .pw | toJson | trimAll \"[]\" }}]\nw: {{ .n }}": "line 2, column 8: field v[0]: the value is used as a fragment",
	} {
		_, err := structured(sample).YAML(source, nil)
		assert.ErrorContains(t, err, want, source)
	}
}

var (
	origins = []string{`.p`, `.p`, `.q`, `.n`, `.csv`, `.empty | default "[]"`, `.empty | default "x"`, `"007"`, `list .p .n | toJson`, `dict "k" .p | toYaml`, `.json | fromJson | toJson`}
	stages  = []string{
		`quote`, `quote`, `squote`, `toJson`, `toYaml`, `toString`, `trim`, `upper`, `lower`, `title`, `nospace`, `b64enc`, `b64enc | b64dec`, `sha1sum | printf "h%s"`, `urlquery`,
		`default "x"`, `coalesce .empty`, `list | first`, `list .q | join ", "`, `list .q | toJson`, `dict "k" | toJson`, `dict "k" | toYaml | nindent 2`,
		`printf "%s"`, `printf "%q"`, `printf "%v-x"`, `printf "\"%s\""`, `printf "'%s'"`, `printf "[%s]"`, `printf "{k: %s}"`, `printf "%8s"`, `print "x"`, `cat "x"`,
		`indent 2`, `nindent 2`, `nindent 4`, `repeat 2`, `trunc 4`, `trimAll "\""`, `trimPrefix "["`, `trimSuffix "c"`, `splitList "," | last`, `splitList "," | join "\",\""`,
		`replace "b" "x"`, `replace "," ", "`, `replace "\"" "'"`, `replace "'" "''"`, `replace "\"" "\\\""`, `replace "\n" "\n  "`,
	}
	// carriers pass a result on unchanged.
	carriers = []string{`%s`, `%s`, `ternary (%s) "x" true`, `(dict "k" (%s)).k`, `or .empty (%s)`}
	places   = []string{"v: %s\n", "v: %s\n", "v:\n  %s\nw: 1\n", "v:\n- %s\n", "v: [%s]\n", "v: {k: %s}\n", "v: x%s\n", "v: \"%s\"\n", "v: '%s'\n", "v: |\n  %s\n"}
)

func randomPipeline(random *rand.Rand) string {
	pick := func(all []string) string { return all[random.IntN(len(all))] }
	pipeline, declarations := pick(origins), ""
	for i := range random.IntN(4) {
		stage := pick(stages)
		if (strings.Contains(stage, "toYaml") || strings.Contains(stage, "toJson")) && strings.Contains(declarations+pipeline, "toYaml") {
			// To a second function, YAML text is no harmless value.
			continue
		}
		pipeline = fmt.Sprintf(pick(carriers), pipeline+" | "+stage)
		if random.IntN(4) == 0 {
			declarations, pipeline = fmt.Sprintf("%s{{ $v%d := %s }}", declarations, i, pipeline), fmt.Sprint("$v", i)
		}
	}
	return declarations + fmt.Sprintf(pick(places), "{{ "+pipeline+" }}")
}

// sameButForDocumented compares a pasted result with a structured one, but for the differences that docs/templating.md lists.
func sameButForDocumented(pasted, got any) bool {
	text, isText := got.(string)
	switch pasted := pasted.(type) {
	case object:
		fields, _ := got.(object)
		for key := range pasted {
			field, found := fields[key]
			if !found && key == "7" {
				// A key keeps its text.
				field, found = fields["007"]
			}
			if !found || !sameButForDocumented(pasted[key], field) {
				return false
			}
		}
		return fields != nil && len(fields) == len(pasted)
	case list:
		items, _ := got.(list)
		for i := range pasted {
			if len(items) != len(pasted) || !sameButForDocumented(pasted[i], items[i]) {
				return false
			}
		}
		return items != nil
	case nil:
		// An empty value is not null.
		return got == nil || got == ""
	case string:
		// Line breaks are not folded.
		return isText && (text == pasted || strings.Contains(text, "\n") && strings.Join(strings.Fields(text), " ") == strings.Join(strings.Fields(pasted), " "))
	}
	return pasted == got
}

func TestPipelinesGiveWhatPastingGivesOrFail(t *testing.T) {
	t.Parallel()
	input := values{"p": "abc", "q": "Def", "n": "42", "empty": "", "csv": "red", "json": `{"a":"b","c":[1]}`}
	random := rand.New(rand.NewPCG(7, 8))
	compared, failed := 0, 0
	for range *pipelines {
		source := randomPipeline(random)
		want, err := pasted(input).YAML(source, nil)
		if err != nil {
			continue
		}
		compared++
		if got, err := structured(input).YAML(source, nil); err != nil {
			failed++
			assert.Regexp(t, `^line \d`, err.Error(), source)
		} else if !sameButForDocumented(want, got) {
			t.Errorf("%q gives %s, and pasted %s", source, asJSON(t, got), asJSON(t, want))
		}

		// Inside a string the bytes are those of pasting.
		text, err := pasted(input).Text(source)
		require.NoError(t, err, source)
		got, _, err := embedded(input, paste.YAML, source)
		require.NoError(t, err, source)
		if read, _ := pasted(values{"text": got}).YAML("{{ .text }}", nil); got != text && (reflect.DeepEqual(want, read) || !sameButForDocumented(want, read)) {
			t.Errorf("%q gives the text %q, and pasted %q", source, got, text)
		}
	}
	t.Logf("%d compared, %d failed", compared, failed)
	assert.Greater(t, compared, *pipelines/2)
	assert.Less(t, failed, compared/50)
}
