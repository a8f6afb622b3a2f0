package template_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/paste"
	"inlay.dev/inlay/pkg/template"
)

// withDocuments has the whole output in the given format, and the strings inside it in those of their keys.
func withDocuments(v values, format paste.Format, notes *[]template.Note) *template.Renderer {
	r := structured(v)
	r.Documents = &template.Documents{
		Format: func(path fieldpath.Path) paste.Format {
			if len(path) == 0 {
				return format
			}
			return paste.FormatOf(path[len(path)-1].Key)
		},
		Note: func(note template.Note) { *notes = append(*notes, note) },
	}
	return r
}

func embedded(v values, format paste.Format, source string) (text string, notes []template.Note, err error) {
	text, err = withDocuments(v, format, &notes).Text(source)
	return text, notes, err
}

func TestADocumentThatPastingGetsRightKeepsItsBytes(t *testing.T) {
	input := values{"word": "abc", "port": "8080", "list": "[a, b]", "line": "abc\n", "escaped": `-----BEGIN A-----\nb\n`}
	for key, value := range sample {
		input[key] = value
	}
	for format, sources := range map[paste.Format][]string{
		paste.YAML: {
			"# note\nk:   {{ .word }}  # {{ .pw }}\nport: {{ .port }}\nl: {{ .list }}\ne: {{ .empty }}\nb: {{ .line }}",
			"a: {{ .quotes | quote }}\nb: {{ toJson .lines }}\nc: {{ toYaml .quotes }}\nd: {{ toYaml .pem }}\ne: {{ squote .pw }}",
			`a: '{{ .quotes | replace "'" "''" }}'` + "\n" + `b: "{{ .pem | replace "\n" "\\n" }}"` + "\nc: \"{{ .escaped }}\"",
			"a:\n  b: |\n{{ .pem | indent 4 }}\n  c: |-\n    x:{{ .map | nindent 6 }}\n  d: |\n    {{ .pem | replace \"\\n\" \"\\n    \" }}\n",
			"a:{{ .map | nindent 2 }}\n  c: 1\n{{ .map }}\nl:\n- {{ .map | indent 2 | trim }}\n  c: {{ .word }}",
			"a: {{ .json | fromJson | toJson }}\nb:{{ .json | fromJson | toYaml | nindent 2 }}\nc: '{{ .json | fromJson | toJson }}'",
			"a: {{ .empty | default \"0440\" }}\nb: {{ mulf 1000 1000 }}\nc: {{ printf \"%.2f\" (float64 .port) }}",
			"a: |\n  A={{ quote .quotes }}\n  B={{ .pw }}\n",
			"a.yaml: |\n  b: |\n{{ .pem | indent 4 }}\n  c: {{ quote .quotes }}\nd.json: '{\"e\": {{ toJson .pw }}}'",
			"{{ .map }}", "{{ .map | replace \"x\" \"'y'\" }}\nc: {{ .word }}", "{{ .map }}\n---\n{{ .map }}",
		},
		paste.JSON: {
			`{"a": {{ toJson .quotes }}, "b": "{{ .pw }}", "c": {{ .port }}, "d": {{ .json }}, "e": {{ quote .lines }}}`,
			`{"auths": {"{{ .word }}": {"auth": "{{ printf "%s:%s" .word .quotes | b64enc }}"}}}`,
			`{ {{- range $i, $k := list "a" "b" }}{{ if $i }},{{ end }}{{ printf "%q: %q" $k $.pw }}{{ end -}} }`,
			"{\"a\":{{ .json | fromJson | toPrettyJson | nindent 2 }}\n}", `{{ dict "a" .quotes | toJson }}`,
		},
	} {
		for _, source := range sources {
			want, err := pasted(input).Text(source)
			require.NoError(t, err, source)
			got, notes, err := embedded(input, format, source)
			require.NoError(t, err, source)
			assert.Equal(t, want, got, source)
			for _, note := range notes {
				assert.Empty(t, note.Rewritten, source)
				assert.Empty(t, note.Unprotected, source)
			}
		}
	}
}

func TestOnlyWhatPastingDamagesIsQuotedAnew(t *testing.T) {
	got, notes, err := embedded(sample, paste.YAML, "# note\nb:  {{ .n }}\na:\n  pw: {{ .pw }} # kept\n  {{ .n }}: {k: '{{ .quotes }}'}\n")
	require.NoError(t, err)
	assert.Equal(t, "# note\nb:  3\na:\n  pw: \"ab #c\" # kept\n  3: {k: \"it's \\\"x\\\" \\\\\"}\n", got)
	require.Len(t, notes, 1)
	assert.Equal(t, []template.Place{{Path: fieldpath.Path{{Key: "a"}, {Key: "pw"}}, Line: 4}, {Path: fieldpath.Path{{Key: "a"}}, Line: 5}}, notes[0].Rewritten)
}

func TestWhatIsNoDocumentIsPastedAndNoted(t *testing.T) {
	for source, want := range map[string]string{
		"a: 1\nb: {{ `{{ .Values.b }}` }}-{{ .pw }}":  "a: 1\nb: {{ .Values.b }}-ab #c",
		"a: 1\nb: {{ printf `[%q]` .pw | abbrev 8 }}": "a: 1\nb: [\"ab ...",
	} {
		got, notes, err := embedded(sample, paste.YAML, source)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		require.Len(t, notes, 1)
		assert.Equal(t, []template.Place{{Line: 2}}, notes[0].Unprotected)
	}
}

func TestADocumentHoldsOnlyText(t *testing.T) {
	const want = "line 2, column 9: a YAML document cannot hold bytes that are not UTF-8; encode the value with b64enc"
	input := values{"v": "\xff"}
	_, _, err := embedded(input, paste.YAML, "a: 1\n  # \nb: {{ .v }}")
	require.EqualError(t, err, strings.Replace(want, "2, column 9", "3, column 7", 1))
	_, err = withDocuments(input, paste.Text, new([]template.Note)).StringMap("a.yaml: |\n  b: {{ .v }}")
	require.EqualError(t, err, want)
}

func TestDocumentsInsideDocumentsAreBounded(t *testing.T) {
	var source strings.Builder
	for depth := range 40 {
		source.WriteString(strings.Repeat(" ", depth) + "a.yaml: |\n")
	}
	got, notes, err := embedded(sample, paste.YAML, source.String()+strings.Repeat(" ", 40)+"k: {{ .quotes }}{{ .lines }}")
	require.NoError(t, err)
	assert.Less(t, len(got), 10_000)
	assert.NotEmpty(t, notes[0].Unprotected)
}

// slot is a place for .v in a document.
type slot struct {
	format paste.Format
	source string
	// around gives the document with a scalar in that place.
	around func(scalar any) any
	// prefix and suffix are the rest of the scalar.
	prefix, suffix string
	// plain is for a scalar whose pasted text the parser may read as another type, and exact for one that the author has escaped.
	plain, exact bool
}

func inMap(scalar any) any  { return object{"a": 1.0, "m": object{"k": scalar, "l": 2.0}, "z": 3.0} }
func inList(scalar any) any { return inMap(list{"x", scalar, "w"}) }

func yamlSlot(scalar string) string {
	return "a: 1 # {{ .v }}\nm:\n  k: " + scalar + "\n  l: 2\nz: 3\n"
}
func jsonSlot(scalar string) string { return `{"a": 1, "m": {"k": ` + scalar + `, "l": 2}, "z": 3}` }

var slots = []slot{
	{format: paste.YAML, source: yamlSlot("{{ .v }}"), around: inMap, plain: true},
	{format: paste.YAML, source: yamlSlot("{{ .v | default .v }} # note"), around: inMap, plain: true},
	{format: paste.YAML, source: yamlSlot("p{{ .v }}s"), around: inMap, prefix: "p", suffix: "s"},
	{format: paste.YAML, source: yamlSlot(`{{ printf "p://%s@s" .v }}`), around: inMap, prefix: "p://", suffix: "@s"},
	{format: paste.YAML, source: yamlSlot(`"{{ .v }}"`), around: inMap},
	{format: paste.YAML, source: yamlSlot(`'p{{ .v }}'`), around: inMap, prefix: "p"},
	{format: paste.YAML, source: yamlSlot(`{{ printf "\"%s\"" .v }}`), around: inMap},
	{format: paste.YAML, source: yamlSlot("|-\n    {{ .v }}"), around: inMap},
	{format: paste.YAML, source: yamlSlot("|\n    p\n{{ .v | indent 4 }}\n    s"), around: inMap, prefix: "p\n", suffix: "\ns\n"},
	{format: paste.YAML, source: yamlSlot(">-\n    p\n    {{ .v }}\n    s"), around: inMap, prefix: "p ", suffix: " s"},
	{format: paste.YAML, source: yamlSlot("[x, {{ .v }}, w]"), around: inList, plain: true},
	{format: paste.YAML, source: yamlSlot("\n  - x\n  - {{ .v }}\n  - w"), around: inList, plain: true},
	{format: paste.YAML, source: yamlSlot("{ p{{ .v }}s: 1}"), around: func(key any) any { return inMap(object{key.(string): 1.0}) }, prefix: "p", suffix: "s"},
	{format: paste.YAML, source: yamlSlot("{{ quote .v }}"), around: inMap, exact: true},
	{format: paste.YAML, source: yamlSlot("{{ squote .v }}"), around: inMap},
	{format: paste.YAML, source: yamlSlot("{{ toJson .v }}"), around: inMap, exact: true},
	{format: paste.YAML, source: yamlSlot("{{ toYaml .v }}"), around: inMap, exact: true},
	{format: paste.JSON, source: jsonSlot("{{ .v }}"), around: inMap, plain: true},
	{format: paste.JSON, source: jsonSlot(`"p{{ .v }}s"`), around: inMap, prefix: "p", suffix: "s"},
	{format: paste.JSON, source: jsonSlot(`["x", {{ .v }}, "w"]`), around: inList, plain: true},
	{format: paste.JSON, source: jsonSlot(`{"p{{ .v }}s": 1}`), around: func(key any) any { return inMap(object{key.(string): 1.0}) }, prefix: "p", suffix: "s"},
	{format: paste.JSON, source: jsonSlot("{{ quote .v }}"), around: inMap, exact: true},
	{format: paste.JSON, source: jsonSlot("{{ toJson .v }}"), around: inMap, exact: true},
}

// consume parses as Helm does, or as a reader of JSON.
func consume(format paste.Format, text string) (document any, err error) {
	if format == paste.JSON {
		err = json.Unmarshal([]byte(text), &document)
	} else {
		err = yaml.Unmarshal([]byte(text), &document)
	}
	return document, err
}

// allowed lists the scalars that the rule lets a value become: itself, and what people paste on purpose.
func (s slot) allowed(v string) []any {
	scalars := []any{s.prefix + v + s.suffix}
	if s.exact {
		return scalars
	}
	line := v
	if cut, found := strings.CutSuffix(v, "\n"); found {
		line = strings.TrimSuffix(cut, "\r")
		scalars = append(scalars, s.prefix+line+s.suffix)
	}
	if line == "" {
		// The white space beside an empty value goes with it.
		return append(scalars, nil, strings.Join(strings.Fields(s.prefix+s.suffix), " "), s.prefix+"\n"+s.suffix, "p\n\ns", "p\ns")
	}
	var unescaped string
	if json.Unmarshal([]byte(`"`+line+`"`), &unescaped) == nil && (json.Valid([]byte(unescaped)) || strings.Contains(unescaped, "-----BEGIN ")) {
		scalars = append(scalars, s.prefix+unescaped+s.suffix)
	}
	alone, err := consume(s.format, "["+line+"]")
	if items, _ := alone.(list); s.plain && err == nil && len(items) == 1 {
		switch item := items[0].(type) {
		case float64:
			if strconv.FormatFloat(item, 'f', -1, 64) == line || len(line) > 15 {
				scalars = append(scalars, item)
			}
		case string:
			if strings.ContainsAny(line[:1], `"'`) {
				scalars = append(scalars, item)
			}
		case list, object:
			if strings.IndexAny(strings.TrimSpace(line), "[{") == 0 {
				scalars = append(scalars, item)
			}
		default:
			scalars = append(scalars, item)
		}
	}
	return scalars
}

func checkSlot(t *testing.T, s slot, v string) {
	t.Helper()
	input := values{"v": v}
	text, _, err := embedded(input, s.format, s.source)
	require.NoError(t, err, "%q in %q", v, s.source)
	got, err := consume(s.format, text)
	require.NoError(t, err, "%q in %q gives %q", v, s.source, text)
	found := false
	for _, scalar := range s.allowed(v) {
		if _, isText := scalar.(string); isText || s.prefix == "" {
			found = found || reflect.DeepEqual(s.around(scalar), got)
		}
	}
	require.True(t, found, "%q in %q gives %q", v, s.source, text)

	plain, err := pasted(input).Text(s.source)
	require.NoError(t, err)
	if want, err := consume(s.format, plain); err == nil && reflect.DeepEqual(want, s.around(s.prefix+v+s.suffix)) && !strings.ContainsFunc(v, isControl) {
		require.Equal(t, plain, text, "%q in %q is pasted faithfully", v, s.source)
	}

	// The same document, as a block scalar in a template that is read as YAML.
	key := "doc." + strings.ToLower(string(s.format))
	outer := key + ": |\n  " + strings.NewReplacer("\n{{ .v | indent 4", "\n{{ .v | indent 6", "\n", "\n  ").Replace(strings.TrimSuffix(s.source, "\n")) + "\n"
	texts, err := withDocuments(input, paste.Text, new([]template.Note)).StringMap(outer)
	require.NoError(t, err, "%q in %q", v, outer)
	require.Equal(t, strings.TrimSuffix(text, "\n"), strings.TrimSuffix(texts[key], "\n"), "%q in %q", v, outer)
}

// isControl finds what must leave a comment.
func isControl(r rune) bool { return !strconv.IsPrint(r) }

func TestEveryValueArrivesInEveryPlaceOfADocument(t *testing.T) {
	t.Parallel()
	texts := append([]string{"", "ab #c", "a\nadmin: true", `a", "admin": "true`, "8080", "0.5", "[a, b]", `{"a": 1}`, `"007"`, "a\n", strings.Repeat("word ", 30) + "end"}, significant...)
	random := rand.New(rand.NewPCG(9, 10))
	for range 250 {
		texts = append(texts, randomText(random))
	}
	for _, v := range texts {
		for _, s := range slots {
			checkSlot(t, s, v)
		}
	}
}

// FuzzEmbedded takes any template and any value. Nothing may panic, no marker may come out, no error or place may hold the value,
// and in a known place the value must arrive.
func FuzzEmbedded(f *testing.F) {
	for i, s := range slots {
		f.Add(s.source, significant[i], uint8(i))
	}
	for i, stage := range stages {
		f.Add("a.json: '[{{ .v | "+stage+" }}]'\nb: {{ printf \"[%q]\" .v | "+stage+" }}", significant[i], uint8(i))
	}
	f.Fuzz(func(t *testing.T, source, v string, place uint8) {
		if utf8.ValidString(v) && len(v) < 500 {
			checkSlot(t, slots[int(place)%len(slots)], v)
		}
		if strings.Contains(strings.ToLower(source+v), secretStem) || strings.Contains(source, "gen") {
			return
		}
		input := values{"v": v, "secret": secret + v}
		var notes []template.Note
		for _, format := range []paste.Format{paste.YAML, paste.JSON} {
			text, err := withDocuments(input, format, &notes).Text(source)
			if err != nil {
				requireNoSecret(t, err)
			}
			require.NotContains(t, strings.ToLower(text), strings.ToLower(template.MarkerPrefix))
			if plain, err := pasted(input).Text(source); err == nil && !pasteMarker.MatchString(plain) && !strings.Contains(source, "rand") {
				require.NotRegexp(t, pasteMarker, text)
			}
		}
		document, err := withDocuments(input, paste.Text, &notes).YAML(source, nil)
		if err != nil {
			requireNoSecret(t, err)
		}
		require.NotContains(t, asJSON(t, document), template.MarkerPrefix)
		for _, note := range notes {
			require.NotContains(t, strings.ToLower(asJSON(t, []any{note.Rewritten, note.Unprotected})), secretStem)
		}
	})
}

var pasteMarker = regexp.MustCompile(`z[a-z2-7]{26}\d+z`)

func TestLinesThatAreNoStructureAreNotRunTogether(t *testing.T) {
	const pem = "-----BEGIN X-----\nAA\nBB\n-----END X-----\n"
	long := strings.Repeat("word ", 30) + "end"
	for _, v := range []string{pem, strings.TrimSpace(pem), strings.Replace(pem, "AA", "Proc-Type: 4,ENCRYPTED\n\nAA", 1)} {
		for _, source := range []string{"k: {{ .v | nindent 2 }}\nl: 1", "k:\n{{ .v | indent 2 }}\nl: 1", "k: {{ .v | nindent 2 }}\n{{ .map }}"} {
			input := values{"v": v, "map": "l: 1"}
			text, _, err := embedded(input, paste.YAML, source)
			require.NoError(t, err)
			assert.YAMLEq(t, asJSON(t, object{"k": v, "l": 1}), text, source)
		}
		got, err := structured(values{"v": v}).YAML("k: {{ .v | nindent 2 }}", nil)
		require.NoError(t, err)
		assert.Equal(t, object{"k": v}, got)
	}
	text, _, err := embedded(values{"v": long}, paste.YAML, "k: {{ toYaml .v | nindent 2 }}")
	require.NoError(t, err)
	assert.YAMLEq(t, "k: "+long, text, "toYaml folds on purpose")
}
