package render_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/manifests"
	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/internal/secrets/generators"
	passwords "inlay.dev/inlay/internal/secrets/generators/password"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/fake"
	"inlay.dev/inlay/pkg/providers/sops"
	"inlay.dev/inlay/pkg/providers/vault"
)

const (
	fakeStore = `{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: store}, spec: {provider: {fake: {data: [
  {key: db, value: '{"user": "alice", "password": "hunter2", "port": "5432", "doc": "{\"inner\": \"hidden\"}"}'}]}}}}`
	extract   = "dataFrom: [{extract: {key: db}}]"
	password  = "data: [{secretKey: pw, remoteRef: {key: db, property: password}}]"
	configMap = "manifest: {apiVersion: v1, kind: ConfigMap}"
	widget    = "manifest: {apiVersion: example.com/v1, kind: Widget}"
)

func externalSecret(spec string) string {
	return `{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app}, spec: {secretStoreRef: {name: store}, ` + spec + `}}`
}

// literal is a spec whose one template goes to a place in a target.
func literal(source, target, place, text string) string {
	return fmt.Sprintf("%s, target: {%s, template: {templateFrom: [{target: %s, literal: %q}]}}", source, target, place, text)
}

func renderAll(t *testing.T, options render.Options, documents ...string) []render.Result {
	t.Helper()
	objects, faults := manifests.Read([]string{manifests.Stdin, "testdata"}, strings.NewReader(strings.Join(documents, "\n---\n")))
	require.Empty(t, faults)
	options.Providers = []providers.Provider{fake.Provider, sops.Provider, vault.Provider}
	options.Generators = generators.List{passwords.Generator{}}
	renderer := render.NewRenderer(render.NewFiles(objects, "apps"), options)
	defer renderer.Close()
	return renderer.RenderAll(t.Context())
}

// check compares the target's data or spec with want, or its error with what follows "error: " there.
func check(t *testing.T, results []render.Result, want string) {
	t.Helper()
	require.Len(t, results, 1)
	if message, fails := strings.CutPrefix(want, "error: "); fails {
		require.ErrorContains(t, results[0].Err, message)
		assert.NotContains(t, results[0].Err.Error(), "hunter2")
		return
	}
	require.NoError(t, results[0].Err)
	fields, isCustom := results[0].Target.Object["spec"]
	if !isCustom {
		fields = results[0].Target.Object["data"]
	}
	got, err := yaml.Marshal(fields)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(got))
}

func TestCRDsTypeAndCheckTheTarget(t *testing.T) {
	for _, test := range []struct{ reason, target, text, want string }{
		{"one value takes each field's type", widget, "name: {{ .port }}\nport: {{ .port }}", `{name: "5432", port: 5432}`},
		{"an unknown field", widget, "name: a\nnmae: b", "error: Widget app would be refused: spec.nmae: Forbidden: unknown field"},
		{"a refused value is not quoted", widget, "name: a\ncode: {{ .password }}", "error: spec.code: Invalid value: should match"},
		{"a required field", widget, "code: a", "error: spec.name: Required value"},
		{"the live object may have the required field", widget + ", creationPolicy: Merge", "code: a", "{code: a}"},
		{"a merge is still checked", widget + ", creationPolicy: Merge", "port: 10000", "error: spec.port: Invalid value"},
		{"a version that is not served", "manifest: {apiVersion: example.com/v2, kind: Widget}", "name: a", "error: only in v1"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			check(t, renderAll(t, render.Options{ShowSecrets: true}, fakeStore, externalSecret(literal(extract, test.target, "spec", test.text))), test.want)
		})
	}
}

func TestMasking(t *testing.T) {
	inConfigMap := func(text string) string { return literal(extract, configMap, "Data", text) }
	for _, test := range []struct{ reason, spec, want string }{
		{"a plain Secret", password, "{pw: <masked>}"},
		{"a Secret's constant stays base64", literal(password, "name: app", "Data", "a: b\nc: x={{ .pw }}"), "{a: Yg==, c: x=<masked>}"},
		{"the author's text stays around a value", inConfigMap("url: db://{{ .user }}:{{ .password }}@host\nfixed: alice"), "{url: 'db://<masked>:<masked>@host', fixed: alice}"},
		{"whatever a function makes of it is hidden", inConfigMap("a: {{ .password | b64enc }}\nb: {{ .password | sha256sum }}\nc: {{ len .password }}\nd: {{ .password | trunc 1 }}"),
			"{a: <masked>, b: <masked>, c: <masked>, d: <masked>}"},
		{"values as keys", inConfigMap("{{ .user }}: a\n{{ .password }}: b\n{{ .user | upper }}: z"), "{<masked>: <masked>, <masked 2>: <masked>, <masked 3>: <masked>}"},
		{"the text of a branch that was not taken does not show", inConfigMap("out: |-\n  {{ if eq .user \"alice\" }}a={{ else }}b={{ end }}{{ .password }}"), "{out: <masked>}"},
		{"a key that only the real values bring", inConfigMap("a: b\n{{- if eq .user \"alice\" }}\nextra: c\n{{- end }}"), "{a: b, extra: <masked>}"},
		{"a key that is a value and a word of the template", inConfigMap("{{ .user }}: x\nb: alice"), "{<masked>: <masked>, b: alice}"},
		{"a template that refuses any other value", inConfigMap("a: {{ if ne .user \"alice\" }}[{{ end }}x{{ .password }}"), "{a: <masked>}"},
		{"a number in a custom resource", literal(extract, widget, "spec", "name: a\nport: {{ .port }}\nvalues: {size: 3}"), "{name: a, port: <masked>, values: {size: 3}}"},
		{"a fragment's keys are parts of a value", literal(extract, widget, "spec", "name: fixed\nvalues: {{ .doc | fromJson | toJson }}"), "{name: fixed, values: {<masked>: <masked>}}"},
		{"a template that cannot run on tokens", inConfigMap("out: x{{ (mustFromJson .doc).inner }}\nb: fixed"), "{out: x<masked>, b: fixed}"},
		{"a template in a Secret is secret", extract + ", target: {" + configMap + ", template: {templateFrom: [{secret: {name: texts, items: [{key: file}]}}]}}", "{file: <masked>}"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			results := renderAll(t, render.Options{}, fakeStore, externalSecret(test.spec), `{apiVersion: v1, kind: Secret, metadata: {name: texts}, stringData: {file: private}}`)
			check(t, results, test.want)
			target := results[0].Target
			assert.Contains(t, []string{"", "<masked>"}, target.GetAnnotations()[v1.AnnotationDataHash])
			assert.Equal(t, "true", target.GetLabels()[v1.LabelManaged])
			assert.Equal(t, "apps", target.GetNamespace())
		})
	}
}

func TestPlaceholders(t *testing.T) {
	inConfigMap := func(text string) string { return literal(extract, configMap, "Data", text) }
	for _, test := range []struct{ reason, spec, want string }{
		{"one is not decoded", "data: [{secretKey: a.b, remoteRef: {key: x, decodingStrategy: Base64}}]", "{a.b: PLACEHOLDER_a_b}"},
		{"unknown keys", extract, "{PLACEHOLDER_keys_of_db: PLACEHOLDER_keys_of_db}"},
		{"a merge of unknown keys", "dataFrom: [{find: {name: {regexp: a}}, rewrite: [{merge: {priority: [a]}}]}]", "{PLACEHOLDER_keys_of_find: PLACEHOLDER_keys_of_find}"},
		{"templates tell the keys", inConfigMap(`a: {{ .x }} {{ index . "y-z" }} {{ with .x }}{{ $.w }}{{ end }}`), "{a: PLACEHOLDER_x PLACEHOLDER_y_z PLACEHOLDER_w}"},
		{"a generator's key is rewritten", "dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: p}}, rewrite: [{regexp: {source: password, target: pw}}]}]", "{pw: PLACEHOLDER_p}"},
		{"functions that need a real value", inConfigMap("{{ $j := fromJson .x }}\na: {{ $j.b }}\nb: {{ .x | b64dec | quote }}\nc: {{ .x | pkcs12key }}\nd: fixed"),
			"{a: PLACEHOLDER_x, b: PLACEHOLDER_x, c: PLACEHOLDER_x, d: fixed}"},
		{"a whole document", inConfigMap("{{ .x }}"), "{PLACEHOLDER_x: PLACEHOLDER_x}"},
		{"a type's keys may be among the unknown", extract + ", target: {template: {type: kubernetes.io/tls}}", "{PLACEHOLDER_keys_of_db: PLACEHOLDER_keys_of_db}"},
		{"a Docker config", "data: [{secretKey: .dockerconfigjson, remoteRef: {key: x}}], target: {template: {type: kubernetes.io/dockerconfigjson}}", "{.dockerconfigjson: PLACEHOLDER_dockerconfigjson}"},
		{"a schema does not refuse one", literal(extract, widget, "spec", "name: a\ncode: {{ .x | upper }}\nport: {{ .x }}\nvalues: {{ .x }}"),
			"{name: a, code: PLACEHOLDER_X, port: PLACEHOLDER_x, values: PLACEHOLDER_x}"},
		{"a constant is still checked", literal(extract, widget, "spec", "name: {{ .x }}\nport: 10000"), "error: spec.port"},
		{"a mistyped key is still a fault", literal(password, configMap, "Data", "a: {{ .pw }}{{ .pwd }}"), `error: did you mean "pw"`},
		{"an unknown function is still a fault", inConfigMap("a: {{ .x | nosuch }}"), "error: nosuch"},
		{"a type's missing key is still a fault", password + ", target: {template: {type: kubernetes.io/tls}}", "error: tls.crt"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			results := renderAll(t, render.Options{}, externalSecret(test.spec))
			check(t, results, test.want)
			assert.Contains(t, strings.Join(results[0].Notes, "\n"), "placeholder")
		})
	}
}

func TestGivenValues(t *testing.T) {
	for _, test := range []struct{ reason, store, spec, key, value, want string }{
		{"by the templates' name", "", password, "pw", "x", "{pw: x}"},
		{"by key and property", "", password, "db#password", "x", "{pw: x}"},
		{"as the whole remote secret", "", password, "db", `{"password": "x"}`, "{pw: x}"},
		{"a remote value is decoded", "", "data: [{secretKey: a, remoteRef: {key: b, decodingStrategy: Base64}}]", "b", "eA==", "{a: x}"},
		{"a secret to extract", "", extract, "db", `{"a": "x"}`, "{a: x}"},
		{"one key of a secret to extract", "", extract, "a", "x", "{a: x}"},
		{"one property of a secret to extract", "", extract, "db#a", "x", "{a: x, PLACEHOLDER_keys_of_db: PLACEHOLDER_keys_of_db}"},
		{"a secret to find", "", "dataFrom: [{find: {name: {regexp: ^app}}}]", "app/a", "x", "{app_a: x}"},
		{"it wins over the store", fakeStore, password, "pw", "x", "{pw: x}"},
		{"it replaces one extracted key", fakeStore, extract, "doc", "x", `{user: alice, password: hunter2, port: "5432", doc: x}`},
		{"what is no object cannot be extracted", "", extract, "db", "hunter2", `error: the value given for "db"`},
	} {
		t.Run(test.reason, func(t *testing.T) {
			options := render.Options{ShowSecrets: true, Given: map[string][]byte{test.key: []byte(test.value)}}
			check(t, renderAll(t, options, test.store, externalSecret(test.spec+", target: {"+configMap+"}")), test.want)
		})
	}
}

func TestFaultsOfTheFiles(t *testing.T) {
	es := externalSecret(password)
	for _, test := range []struct {
		reason    string
		documents []string
		want      string
	}{
		{"an unknown field", []string{externalSecret(password + ", taget: {}")}, "<stdin>:1: ExternalSecret apps/app: spec.taget: unknown field"},
		{"a CEL rule", []string{externalSecret("refreshInterval: 1h")}, "dataFrom"},
		{"a version that is gone", []string{strings.Replace(es, "/v1", "/v1alpha1", 1)}, `not served in version "v1alpha1"`},
		{"a mistyped kind", []string{strings.Replace(es, "ExternalSecret", "ExternalSecrets", 1)}, "has no kind ExternalSecrets"},
		{"an invalid store", []string{strings.Replace(fakeStore, "value:", "valeu:", 1), es}, "spec.provider.fake.data[0].valeu: unknown field"},
		{"two stores of one name", []string{fakeStore, strings.Replace(fakeStore, "alice", "bob", 1), es}, "differs between <stdin>:1 and <stdin>:4"},
		{"an absent template", []string{externalSecret(password + ", target: {template: {templateFrom: [{configMap: {name: t, items: [{key: a}]}}]}}")}, "ConfigMap apps/t is not among the files"},
		{"a cluster store's conditions", []string{
			strings.NewReplacer("SecretStore", "ClusterSecretStore", "spec: {", "spec: {conditions: [{namespaceSelector: {matchLabels: {team: a}}}], ").Replace(fakeStore),
			"{apiVersion: v1, kind: Namespace, metadata: {name: apps, labels: {team: b}}}",
			strings.Replace(es, "name: store", "name: store, kind: ClusterSecretStore", 1),
		}, "none admits the namespace apps"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			var faults []error
			for _, result := range renderAll(t, render.Options{}, test.documents...) {
				faults = append(faults, fmt.Errorf("%s: %w", result.Subject(), result.Err))
			}
			require.ErrorContains(t, errors.Join(faults...), test.want)
			assert.NotContains(t, errors.Join(faults...).Error(), "hunter2")
		})
	}
}
