package targets

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestRenderTreatsDataAlikeOnEveryKind(t *testing.T) {
	templates := map[string]string{"text": "pin={{ .pin }}", "pairs": "{{ .user }}: {{ .pin }}\ntext: pairs"}
	for reason, c := range map[string]struct{ template, want string }{
		"no template gives the values":           {"", `{user: app, pin: "0123"}`},
		"so does one with nothing for the data":  {"template: {engineVersion: v2}", `{user: app, pin: "0123"}`},
		"data replaces the values":               {"template: {data: {a: '{{ .pin }}'}}", `{a: "0123"}`},
		"so does templateFrom":                   {literals("", "a: {{ .pin }}\nport: 80"), `{a: "0123", port: "80"}`},
		"mergePolicy Merge keeps them, below":    {"template: {mergePolicy: Merge, data: {user: other}}", `{user: other, pin: "0123"}`},
		"a later entry wins, in any case":        {literals("Data", "{a: 1, b: 1}", "data", "{b: 2, c: 2}", "DATA", "c: 3"), `{a: "1", b: "2", c: "3"}`},
		"data wins over templateFrom":            {"template: {data: {a: data}, templateFrom: [{literal: 'a: literal'}]}", "{a: data}"},
		"an empty output changes nothing":        {literals("", "a: b", "", "{{ if false }}c: d{{ end }}"), "{a: b}"},
		"a Values item is text under its key":    {"template: {templateFrom: [{secret: {name: templates, items: [{key: text}]}}]}", "{text: pin=0123}"},
		"items apply in order":                   {"template: {templateFrom: [{configMap: {name: templates, items: [{key: text}, {key: pairs, templateAs: KeysAndValues}]}}]}", `{text: pairs, app: "0123"}`},
		"a literal follows its entry's items":    {"template: {templateFrom: [{literal: 'text: literal', configMap: {name: templates, items: [{key: text}]}}]}", "{text: literal}"},
		"values are decoded, and keys are not":   {"template: {templateFrom: [{literal: '{aGk: aGk=, b: no!}', valuesDecodingStrategy: Auto}]}", "{aGk: hi, b: no!}"},
		"Text interpolation pastes, then parses": {"template: {interpolation: Text, templateFrom: [{literal: 'a: {{ .pin }}'}]}", `{a: "83"}`},
	} {
		for kind, shape := range map[string]struct{ start, want string }{
			"Secret": {toSecret, "stringData: %s"}, "ConfigMap": {toConfigMap, "data: %s"}, "App": {toApp, "spec: {data: %s}"},
		} {
			t.Run(reason+"/"+kind, renderCase{target: shape.start + c.template, templates: templates, want: fmt.Sprintf(shape.want, c.want)}.run)
		}
	}
}

func TestRenderMetadata(t *testing.T) {
	const metadata = `
template:
  type: example.com/custom
  templateFrom:
  - {target: labels, literal: "{a: literal, pin: {{ .pin }} }"}
  - {target: ANNOTATIONS, literal: "port: 80"}
  metadata:
    labels: {a: "{{ .user }}"}
    annotations: {example.com/pin: "{{ .pin }}"}
    finalizers: [example.com/keep, example.com/keep]`
	const want = `metadata: {labels: {a: app, pin: "0123"}, annotations: {port: "80", example.com/pin: "0123"}, finalizers: [example.com/keep]}`
	runRenderCases(t, map[string]renderCase{
		"a Secret gets it, and the type": {target: toSecret + metadata, want: want + "\ntype: example.com/custom"},
		"a ConfigMap has no type":        {target: toConfigMap + metadata, want: want},
		"nor has a custom resource":      {target: toApp + metadata, want: want},
		"paths reach it, and give strings": {
			target: toApp + literals("metadata.labels", "a: 1", `metadata.annotations["a.b/c"]`, "{{ 80 }}", "metadata.finalizers[1]", "a.b/c", "metadata", "labels: {b: true}"),
			want:   `metadata: {labels: {a: "1", b: "true"}, annotations: {a.b/c: "80"}, finalizers: [a.b/c]}`,
		},
		"a nested label is refused, not dropped": {target: toApp + literals("metadata.labels.a.b", "c"), err: firstLiteral + "labels must be a map of strings"},
	})
}

func TestRenderCopiesOwnMetadataOnlyWithoutATemplate(t *testing.T) {
	for target, want := range map[string]string{
		toSecret:       `metadata: {labels: {team: a}, annotations: {note: "{{ .pin }}"}}`,
		toApp:          `metadata: {labels: {team: a}, annotations: {note: "{{ .pin }}"}}`,
		"template: {}": "{}",
	} {
		in := renderCase{target: target, values: map[string]string{}}.input(t)
		es := in.ExternalSecret
		es.Labels, es.Annotations = map[string]string{"team": "a"}, map[string]string{"note": "{{ .pin }}"}
		desired, err := Render(in)
		require.NoError(t, err)
		assert.YAMLEq(t, want, shownContent(t, es, desired), target)
		assert.Equal(t, map[string]string{"team": "a"}, es.Labels, "the marks go on a copy")
	}
}

func TestRenderPutsMarksOverThoseOfATemplate(t *testing.T) {
	in := renderCase{target: `
template:
  metadata:
    labels: {reconcile.external-secrets.io/managed: "false", reconcile.external-secrets.io/created-by: other}
    annotations: {reconcile.external-secrets.io/data-hash: other}`}.input(t)
	desired, err := Render(in)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{v1.LabelManaged: "true", v1.LabelCreatedBy: in.ExternalSecret.OwnerHash()}, desired.Object.GetLabels())
	assert.Equal(t, map[string]string{v1.AnnotationDataHash: v1.DataHash(in.Values)}, desired.Object.GetAnnotations())
}

func TestRenderDelimiters(t *testing.T) {
	for target, want := range map[string]string{
		"template: {data: {a: '<< .user >> {{ x }}'}}":                                        "stringData: {a: 'app {{ x }}'}",
		"template: {data: {a: '[[ .user ]] << x >>'}, delimiters: {left: '[[', right: ']]'}}": "stringData: {a: 'app << x >>'}",
	} {
		in := renderCase{target: target}.input(t)
		in.Delimiters = v1.Delimiters{Left: "<<", Right: ">>"}
		desired, err := Render(in)
		require.NoError(t, err)
		assert.YAMLEq(t, want, shownContent(t, in.ExternalSecret, desired))
	}
}

func TestRenderBytesThatAreNotText(t *testing.T) {
	const refusal = "only a Secret or ConfigMap can hold bytes that are not UTF-8; encode them, as with b64enc"
	values := map[string]string{"raw": "\x00\xff", "text": "é"}
	secret, err := Render(renderCase{values: values}.input(t))
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"raw": "AP8=", "text": "w6k="}, secret.Object.Object["data"], "a Secret keeps them")

	runRenderCases(t, map[string]renderCase{
		"a ConfigMap has them in binaryData": {values: values, target: toConfigMap, want: "{data: {text: é}, binaryData: {raw: AP8=}}"},
		"from a literal too": {
			values: values, target: toConfigMap + literals("Data", "a: {{ .raw }}"), want: "binaryData: {a: AP8=}",
		},
		"a key is in one of the two maps": {
			values: values, target: toConfigMap + "template: {mergePolicy: Merge, data: {raw: text, text: '{{ .raw }}'}}",
			want: "{data: {raw: text}, binaryData: {text: AP8=}}",
		},
		"a path into binaryData takes base64": {values: values, target: toConfigMap + literals("binaryData", "a: {{ .text | b64enc }}"), want: "binaryData: {a: w6k=}"},
		"a custom resource refuses them":      {values: values, target: toApp, err: `spec.target: the fetched key "raw": ` + refusal},
		"as a key":                            {values: values, target: toApp + "template: {templateFrom: [{literal: '{{ .raw }}: a'}]}", err: firstLiteral + "line 1, column 4: a key holds bytes that are not UTF-8"},
		"decoded, at any depth": {
			target: toApp + "template: {templateFrom: [{target: spec, literal: 'a: [{b: AP8=}]', valuesDecodingStrategy: Base64}]}", err: firstLiteral + refusal,
		},
		"unless a template replaces them": {
			values: values, target: toApp + "template: {mergePolicy: Merge, data: {raw: '{{ .raw | b64enc }}'}}", want: "spec: {data: {raw: AP8=, text: é}}",
		},
		"an annotation refuses them": {
			values: values, target: "template: {metadata: {annotations: {a: '{{ .raw }}'}}}",
			err: `spec.target.template.metadata.annotations["a"]: an annotation cannot hold bytes that are not UTF-8; encode them, as with b64enc`,
		},
	})
}

func TestRenderNamesAMissingTemplate(t *testing.T) {
	runRenderCases(t, map[string]renderCase{
		"the object": {
			target: "template: {templateFrom: [{secret: {name: other, items: []}}]}",
			err:    "spec.target.template.templateFrom[0].secret: Secret team/other was not found",
		},
		"the key": {
			target: "template: {templateFrom: [{literal: ''}, {configMap: {name: templates, items: [{key: a}]}}]}",
			err:    `spec.target.template.templateFrom[1].configMap.items[0]: ConfigMap team/templates has no key "a"`,
		},
	})
}

func TestRenderErrorsHoldNoValueOrKeyMadeOfOne(t *testing.T) {
	const marker = "hunter2"
	for target, origin := range map[string]string{
		"template: {data: {a: '{{ fail .v }}'}}":                                                         `.data["a"]`,
		"template: {metadata: {labels: {a: '{{ .v }}'}}}":                                                `.metadata.labels["a"]`,
		literals("Data", "a: b", "Data", "{{ .v }}: a"):                                                  ".templateFrom[1].literal",
		literals("Labels", "{{ .v }}: a"):                                                                ".templateFrom[0].literal",
		literals("Labels", "{{ .word }}: {{ .v }}"):                                                      ".templateFrom[0].literal",
		literals("Annotations", "{{ .v }}: a"):                                                           ".templateFrom[0].literal",
		literals("Manifest", "{{ .word }}: a"):                                                           ".templateFrom[0].literal",
		literals("Manifest", "kind: {{ .v }}"):                                                           ".templateFrom[0].literal",
		literals("Manifest", "metadata:\n  {{ .word }}: a"):                                              ".templateFrom[0].literal",
		literals("Manifest", "metadata:\n  name: {{ .v }}"):                                              ".templateFrom[0].literal",
		literals("Manifest", "metadata:\n  finalizers: [{{ .v }}]"):                                      ".templateFrom[0].literal",
		literals("Manifest", "data:\n  {{ .word }}: {{ .v }}"):                                           ".templateFrom[0].literal",
		toApp + literals("spec", "a: {{ .v }}", "spec.a.b", "c"):                                         ".templateFrom[1].literal",
		toApp + literals("spec", `{{ .word }}: {{ b64dec "/w==" }}`):                                     ".templateFrom[0].literal",
		"template: {templateFrom: [{literal: '{{ .word }}: {{ .v }}', valuesDecodingStrategy: Base64}]}": ".templateFrom[0].literal",
	} {
		_, err := Render(renderCase{target: target, values: map[string]string{"v": marker + " !", "word": marker}}.input(t))
		require.ErrorContains(t, err, templatePath+origin+": ", target)
		assert.NotContains(t, err.Error(), marker, target)
	}
}

func TestTemplateSources(t *testing.T) {
	assert.Empty(t, TemplateSources(renderCase{}.input(t).ExternalSecret))
	es := renderCase{target: "template: {templateFrom: [{configMap: {name: a}, secret: {name: a}}, {literal: ''}, {configMap: {name: a}}]}"}.input(t).ExternalSecret
	assert.Equal(t, []v1.ObjectReference{{Kind: "ConfigMap", Namespace: "team", Name: "a"}, {Kind: "Secret", Namespace: "team", Name: "a"}}, TemplateSources(es))
}

const everyValue = "{{ range $key, $value := . }}\n{{ $key }}: {{ $value }}\n{{ end }}"

// largeTargets each write every value.
var largeTargets = map[string]string{
	"Secret":    toSecret,
	"ConfigMap": toConfigMap + literals("Data", everyValue),
	"App":       toApp,
	"AppList":   toApp + literals("spec.items[0]", everyValue),
}

func largeInput(t testing.TB, target string, keys int) Input {
	values := map[string]string{}
	for i := range keys {
		values["key"+strconv.Itoa(i)] = strings.Repeat("x", 104)
	}
	return renderCase{target: target, values: values}.input(t)
}

func TestRenderTakesAMebibyteInTenThousandKeys(t *testing.T) {
	for name, target := range largeTargets {
		desired, err := Render(largeInput(t, target, 10_000))
		require.NoError(t, err, name)
		text, err := desired.Object.MarshalJSON()
		require.NoError(t, err)
		assert.Equal(t, 10_000, strings.Count(string(text), `"key`), name)
	}
}

func BenchmarkRender(b *testing.B) {
	for name, target := range largeTargets {
		for _, keys := range []int{1_000, 10_000} {
			b.Run(fmt.Sprint(name, "/", keys), func(b *testing.B) {
				in := largeInput(b, target, keys)
				for b.Loop() {
					_, err := Render(in)
					require.NoError(b, err)
				}
			})
		}
	}
}
