package targets

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRenderPaths(t *testing.T) {
	const secondLiteral = "spec.target.template.templateFrom[1].literal: "
	templates := map[string]string{"item": "a: {{ .pin }}"}
	item := func(target, scope string) string {
		return toApp + "template: {templateFrom: [{target: " + target + ", literal: 'b: 1'}, {target: " + target +
			", configMap: {name: templates, items: [{key: item, templateAs: " + scope + "}]}}]}"
	}
	runRenderCases(t, map[string]renderCase{
		"a second spec entry merges with the first, however spelled": {
			target: toApp + literals("spec", "a: 1", "Spec", "b: 2", ".spec", "c: 3"), want: "spec: {a: 1, b: 2, c: 3}",
		},
		"maps merge one level deep": {
			target: toApp + literals("spec.m", "{a: {x: 1}, b: 1}", "spec.m", "a: {z: 2}"), want: "spec: {m: {a: {z: 2}, b: 1}}",
		},
		"anything else replaces": {
			target: toApp + literals("spec", "{a: [1, 2], b: {x: 1}, c: text}", "spec.a", "[3]", "spec.b", "text", "spec.c", "x: 1"),
			want:   "spec: {a: [3], b: text, c: {x: 1}}",
		},
		"an empty output wipes nothing":        {target: toApp + literals("spec", "a: 1", "spec", "", "spec.a", "# none"), want: "spec: {a: 1}"},
		"an empty map can switch a feature on": {target: toApp + literals("spec.selfSigned", "{}"), want: "spec: {selfSigned: {}}"},
		"a path keeps its case and quoted keys, and pads lists": {
			target: toApp + literals(`.spec.myList[1]["a.b"]`, "{{ .pin }}"), want: `spec: {myList: [null, {a.b: "0123"}]}`,
		},
		"Data and spec share one object":      {target: toApp + literals("Data", "a: 1", "spec", "b: 1", ".data", "c: 1"), want: `{spec: {data: {a: "1"}, b: 1}, data: {c: 1}}`},
		"a Values item is text in spec":       {target: item("spec", "Values"), templates: templates, want: "spec: {b: 1, item: 'a: 0123'}"},
		"a KeysAndValues item merges in spec": {target: item("spec", "KeysAndValues"), templates: templates, want: `spec: {b: 1, a: "0123"}`},
		"a Values item replaces at a path":    {target: item("spec.m", "Values"), templates: templates, want: `spec: {m: {a: "0123"}}`},
		"a whole value may be the spec":       {target: toApp + literals("spec", "{{ .doc }}"), values: map[string]string{"doc": "a: 1"}, want: "spec: {a: 1}"},
		"but is one scalar elsewhere":         {target: toApp + literals("spec.a", "{{ .doc }}"), values: map[string]string{"doc": "a: 1"}, want: "spec: {a: 'a: 1'}"},
		"the schema is followed along the path": {
			target: toApp + literals("spec.users[0].pin", "{{ .number }}", "spec.users[0].other", "{{ .number }}"), values: map[string]string{"number": "12"},
			schema: "properties: {spec: {properties: {users: {items: {properties: {pin: {type: string}}}}}}}",
			want:   `spec: {users: [{pin: "12", other: 12}]}`,
		},
		"a ConfigMap's paths give strings with no schema": {
			target: toConfigMap + literals(`data["a.b"]`, "{{ .number }}", ".data", "c: true", "immutable", "true"), values: map[string]string{"number": "12"},
			want: `{data: {a.b: "12", c: "true"}, immutable: true}`,
		},
		"strings are decoded at any depth": {
			target: toApp + "template: {templateFrom: [{target: spec, literal: '{a: [{b: aGk=}], c: 1}', valuesDecodingStrategy: Base64}]}",
			want:   "spec: {a: [{b: hi}], c: 1}",
		},
		"spec must be a map": {target: toApp + literals("spec", "[a]"), err: firstLiteral + "the output must be a YAML map"},
		"a path cannot pass through a string": {
			target: toApp + literals("spec.a", "{{ .pin }}", "spec.a.b", "c: d"), err: secondLiteral + "cannot set spec.a.b: spec.a is a string, not a map",
		},
		"a path cannot leave the namespace": {
			target: toConfigMap + literals("metadata.namespace", "other"),
			err:    "spec.target.template.templateFrom[0].target: a template may not set metadata.namespace",
		},
		"nor can the map at metadata": {
			target: toApp + literals("metadata", "namespace: other"), err: firstLiteral + `a template may not change metadata.namespace, which is "team"`,
		},
		"nor can metadata be replaced": {target: toApp + literals("metadata", "[a]"), err: firstLiteral + "metadata must be a map"},
	})
}

func TestRenderListsThePlacesWrittenThroughAnIndex(t *testing.T) {
	for reason, c := range map[string]struct{ writes, want []string }{
		"a scalar is one place":             {[]string{"spec.a[1].b", "x", "spec.c", "x"}, []string{"spec.a[1].b"}},
		"a merged map is one for each key":  {[]string{"spec.a[0]", "{c.d: {e: 1}, b: 1}"}, []string{"spec.a[0].b", `spec.a[0]["c.d"]`}},
		"a place is listed once":            {[]string{"spec.a[0]", "x", "spec.a[1]", "x", "spec.a[0]", "z"}, []string{"spec.a[1]", "spec.a[0]"}},
		"a replaced place gives way":        {[]string{"spec.a[0].b.c", "x", "spec.a[0].b", "[x]"}, []string{"spec.a[0].b"}},
		"a list written whole stays whole":  {[]string{"spec", "a: [x, z]", "spec.a[0]", "x"}, nil},
		"a list replaced later is whole":    {[]string{"spec.a[0]", "x", "spec", "a: [x, z]", "spec.a[1]", "x"}, nil},
		"a list beside others is not whole": {[]string{"spec", "m: {b: 1}", "spec.m.a[0]", "x", "spec", "c: 1"}, []string{"spec.m.a[0]"}},
		"finalizers are a set":              {[]string{"metadata.finalizers[0]", "a.b/c"}, nil},
	} {
		t.Run(reason, func(t *testing.T) {
			desired, err := Render(renderCase{target: toApp + literals(c.writes...)}.input(t))
			require.NoError(t, err)
			var places []string
			for _, place := range desired.indexed {
				places = append(places, place.String())
			}
			assert.Equal(t, c.want, places)
		})
	}
	t.Run("an empty map pads no list", renderCase{target: toApp + literals("spec.a[1]", "{}"), want: "{}"}.run)
}

func TestRenderManifest(t *testing.T) {
	manifest := func(text string) string { return literals("Manifest", text) }
	cases := map[string]renderCase{
		"a custom resource may repeat its identity, as a dry run prints it": {
			target: toApp + manifest("{apiVersion: example.com/v1, kind: App, metadata: {name: app, namespace: team, creationTimestamp: null, labels: {a: 1}}, spec: {pin: '{{ .pin }}'}, status: {}}"),
			want:   `{metadata: {labels: {a: "1"}}, spec: {pin: "0123"}}`,
		},
		"the schema gives the types": {
			target: toApp + manifest("spec:\n  a: {{ .number }}\n  b: {{ .number }}"), values: map[string]string{"number": "12"},
			schema: "properties: {spec: {properties: {a: {type: string}}}}", want: `spec: {a: "12", b: 12}`,
		},
		"a Secret's stringData wins over its data": {
			target: manifest("{type: a.b/c, immutable: true, data: {a: aGk=, b: aGk=}, stringData: {b: '{{ .pin }}', c: 80, d: }}"),
			want:   `{type: a.b/c, immutable: true, stringData: {a: hi, b: "0123", c: "80", d: ""}}`,
		},
		"a ConfigMap has data and binaryData": {target: toConfigMap + manifest("{data: {a: aGk=}, binaryData: {b: aGk=}}"), want: "{data: {a: aGk=}, binaryData: {b: aGk=}}"},
		"it sits between the fetched values and template.data": {
			target: toApp + "template: {mergePolicy: Merge, data: {b: data}, templateFrom: [{target: manifest, literal: 'spec: {c: 1, data: {user: other, b: manifest}}'}]}",
			want:   `spec: {c: 1, data: {user: other, pin: "0123", b: data}}`,
		},
		"it may come from a ConfigMap": {
			target:    toApp + "template: {templateFrom: [{target: Manifest, configMap: {name: templates, items: [{key: app.yaml}]}}]}",
			templates: map[string]string{"app.yaml": "---\r\nspec:\r\n  pin: {{ .pin }}\r\n"}, want: `spec: {pin: "0123"}`,
		},
		"it must be a map":          {target: manifest("[a]"), err: firstLiteral + "the output must be a YAML map"},
		"a Secret's data is base64": {target: manifest("data: {a: '{{ .user }}'}"), err: firstLiteral + "data: a value is not base64; encode it with b64enc"},
		"a field that would be lost is refused": {
			target: toConfigMap + manifest("stringData: {a: b}"),
			err:    firstLiteral + "a ConfigMap has only the fields apiVersion, kind, metadata, data, binaryData and immutable",
		},
	}
	for text, refusal := range map[string]string{
		"apiVersion: v1":                           `a template may not change apiVersion, which is "example.com/v1"`,
		"kind: Secret":                             `a template may not change kind, which is "App"`,
		"kind: {}":                                 `a template may not change kind, which is "App"`,
		"metadata: {name: other}":                  `a template may not change metadata.name, which is "app"`,
		"metadata: {namespace: other}":             `a template may not change metadata.namespace, which is "team"`,
		"metadata: {ownerReferences: [{name: a}]}": "a template may not set metadata.ownerReferences",
		"metadata: {uid: a}":                       "a template may not set metadata.uid",
		"metadata: {resourceVersion: 1}":           "a template may not set metadata.resourceVersion",
		"metadata: {managedFields: [{}]}":          "a template may not set metadata.managedFields",
		"metadata: {Namespace: other}":             "of the metadata, a template may set only labels, annotations and finalizers",
		"status: {ready: true}":                    "a template may not set status",
	} {
		cases["it cannot say "+text] = renderCase{target: toApp + manifest(text), err: firstLiteral + refusal}
	}
	runRenderCases(t, cases)
}

func TestRenderAcceptsTheSpellingsOfTheDesignProposal(t *testing.T) {
	values := map[string]string{"fromSecretStore": "ab #c", "field1": "clientID", "value1": "007"}
	const configMap = "name: target-configmap\nmanifest: {APIVersion: v1, Kind: ConfigMap}\n"
	runRenderCases(t, map[string]renderCase{
		"a custom resource's Spec": {
			values: values,
			target: "name: target-custom-resource\nmanifest: {APIVersion: my.custom.api/v1alpha1, Kind: CustomResource}\n" +
				literals("Spec", "customSpecField1: {{ .fromSecretStore }}\nfield2:\n  couldBeNested:\n  - {{ .fromSecretStore }}\n"),
			want: `spec: {customSpecField1: "ab #c", field2: {couldBeNested: ["ab #c"]}}`,
		},
		"a ConfigMap's Data":           {values: values, target: configMap + literals("Data", "{{ .field1 }}: {{ .value1 }}\n"), want: `data: {clientID: "007"}`},
		"a ConfigMap with no template": {values: values, target: configMap, want: `data: {fromSecretStore: "ab #c", field1: clientID, value1: "007"}`},
	})
}
