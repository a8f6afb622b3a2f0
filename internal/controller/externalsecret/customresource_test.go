package externalsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func (w *world) spec(kind targetKind) string {
	w.Helper()
	text, err := yaml.Marshal(w.get(kind, "app").Object["spec"])
	require.NoError(w, err)
	return string(text)
}

func literal(target, text string) string {
	return fmt.Sprintf("template: {templateFrom: [{target: %q, literal: %q}]}", target, text)
}

func TestValuesTakeTheSchemasTypes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"password": "12345", "replicas": "3", "token": "x #y\ntier: free"}`)
	w.declare("app", widget, literal("Spec", "password: {{ .password }}\nreplicas: {{ .replicas }}\nhosts:\n- token: {{ .token }}"))
	w.awaitSync("app")
	const want = `{password: "12345", replicas: 3, tier: standard, hosts: [{port: 443, token: "x #y\ntier: free"}]}`
	assert.YAMLEq(t, want, w.spec(widget))

	w.store.set("app", `{"password": "1", "replicas": "three", "token": ""}`)
	w.forceSync("app")
	w.awaitFailure("app", "templateFrom[0]", "replicas")
	assert.YAMLEq(t, want, w.spec(widget))
}

// The API server reads some requests as YAML, which has other rules for these characters than JSON.
func TestControlCharactersArriveExactly(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1\u00852", "b": "\u007f\u009f\ufeff\ufffe\u2028"}`)
		w.declare("app", kind, "")
		w.awaitSync("app")
		assert.Equal(w, keys{"a": "1\u00852", "b": "\u007f\u009f\ufeff\ufffe\u2028"}, w.keys(kind))

		w.store.set("app", `{"a": "3\u00854", "b": "\u0080"}`)
		w.forceSync("app")
		w.awaitKeys(kind, keys{"a": "3\u00854", "b": "\u0080"})
	})
}

func TestBadRenderingLeavesTheTarget(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1", "elsewhere": "default"}`)
	w.declare("app", widget, literal("spec", "password: {{ .a }}"))
	w.awaitSync("app")
	before := w.get(widget, "app")

	for template, cause := range map[string]string{
		literal("spec", "pasword: {{ .a }}"):                           "pasword",
		literal("metadata.namespace", "{{ .elsewhere }}"):              "namespace",
		literal("Manifest", "metadata: {namespace: {{ .elsewhere }}}"): "namespace",
		literal("status.phase", "{{ .a }}"):                            "status",
	} {
		w.declare("app", widget, template)
		w.awaitFailure("app", "spec.target", cause)
		assert.Equal(t, before, w.get(widget, "app"))
	}
}

func TestMergeSetsOneItemOfAList(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: app}, spec: {replicas: 2, hosts: [{name: a}, {name: b}]}}`)
	w.store.set("app", `{"token": "007"}`)
	const entries = `creationPolicy: Merge, template: {templateFrom: [{target: "spec.hosts[1].token", literal: "{{ .token }}"} %s]}`
	// The list changes between the controller's read and its write.
	w.beforeFirstWrite(widget, func() {
		w.patch(widget.apiVersion, widget.kind, "app", "{spec: {hosts: [{name: a}, {name: c}, {name: d}]}}")
	})
	w.declare("app", widget, fmt.Sprintf(entries, `, {target: spec.password, literal: "{{ .token }}"}`))
	w.awaitSync("app")
	const hosts = `hosts: [{name: a, port: 443}, {name: c, port: 443, token: "007"}, {name: d, port: 443}]`
	assert.YAMLEq(t, `{replicas: 2, tier: standard, password: "007", `+hosts+`}`, w.spec(widget))
	assert.Equal(t, 2, w.writes(widget), "the write on the old list was refused")

	w.patch(widget.apiVersion, widget.kind, "app", "{spec: {hosts: [{name: a}, {name: c}, {name: d}]}}")
	w.eventually(func(t *assert.CollectT) { assert.Contains(t, w.spec(widget), "token") })

	w.declare("app", widget, fmt.Sprintf(entries, ""))
	w.awaitSync("app")
	assert.YAMLEq(t, `{replicas: 2, tier: standard, `+hosts+`}`, w.spec(widget), "a field that is no longer rendered goes")

	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.password", "{{ .token }}"))
	w.awaitSync("app")
	assert.YAMLEq(t, `{replicas: 2, tier: standard, password: "007", `+hosts+`}`, w.spec(widget), "the list was never ours to remove")
}

func TestRecreate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	template := literal("spec", "region: {{ .region }}\ncode: {{ .code }}")
	w.store.set("app", `{"region": "east", "code": "1"}`)
	w.declare("app", widget, template)
	w.awaitSync("app")
	first := w.get(widget, "app")

	w.store.set("app", `{"region": "west", "code": "not digits"}`)
	w.forceSync("app")
	w.awaitFailure("app", "spec.region", "is immutable")

	w.declare("app", widget, "updatePolicy: Recreate, "+template)
	w.awaitFailure("app", "spec.code")
	require.Equal(t, first, w.get(widget, "app"), "an invalid replacement deletes nothing")

	w.store.set("app", `{"region": "west", "code": "2"}`)
	w.forceSync("app")
	w.awaitSync("app")
	assert.NotEqual(t, first.GetUID(), w.get(widget, "app").GetUID())
	assert.YAMLEq(t, `{region: west, code: "2", tier: standard}`, w.spec(widget))
}

func TestASecretsType(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply(`{apiVersion: v1, kind: Secret, metadata: {name: app}, type: example.com/theirs}`)
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "template: {type: example.com/ours}, updatePolicy: Recreate")
	w.awaitFailure("app", "type", "immutable")

	w.declare("app", secret, "")
	w.awaitSync("app")
	assert.Equal(t, "example.com/theirs", w.get(secret, "app").Object["type"], "it stays where the template names none")

	w.declare("app", secret, "template: {type: example.com/ours}, updatePolicy: Recreate")
	w.awaitSync("app")
	assert.Equal(t, "example.com/ours", w.get(secret, "app").Object["type"], "once it is ours it may be replaced")
}

func TestAKeyMovesBetweenDataAndBinaryData(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put(configMap, "app", keys{"blob": "text", "theirs": "x"})
	w.store.set("blob", "\xff\x00")
	w.declare("app", configMap, "creationPolicy: Merge", "dataFrom: [], data: [{secretKey: blob, remoteRef: {key: blob}}]")
	w.awaitSync("app")
	assert.Equal(t, foreign, w.keys(configMap))
	assert.Equal(t, map[string]any{"blob": "/wA="}, w.get(configMap, "app").Object["binaryData"])

	w.store.set("blob", "text")
	w.forceSync("app")
	w.awaitKeys(configMap, keys{"blob": "text", "theirs": "x"})
	assert.NotContains(t, w.get(configMap, "app").Object, "binaryData")
}

func TestBetaManifestsWithCapitalisedFields(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"field": "colour", "value": "0123"}`)
	declare := func(kind targetKind, template string) {
		w.apply(fmt.Sprintf(`{apiVersion: external-secrets.io/v1beta1, kind: ExternalSecret, metadata: {name: app}, spec: {secretStoreRef: {name: store},
			dataFrom: [{extract: {key: app}}], target: {manifest: {APIVersion: %s, Kind: %s}, %s}}}`, kind.apiVersion, kind.kind, template))
		w.awaitSync("app")
	}

	declare(widget, literal(".spec", "password: {{ .value }}\nhosts:\n- name: {{ .value }}\n## a comment"))
	assert.YAMLEq(t, `{password: "0123", tier: standard, hosts: [{name: "0123", port: 443}]}`, w.spec(widget))
	declare(configMap, literal("Data", "{{ .field }}: {{ .value }}"))
	assert.Equal(t, keys{"colour": "0123"}, w.keys(configMap))
	declare(configMap, "")
	assert.Equal(t, keys{"field": "colour", "value": "0123"}, w.keys(configMap))
}

func TestTheControllersDelimitersYieldToATemplates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(w *world) { w.options.Delimiters = v1.Delimiters{Left: "[[", Right: "]]"} })
	w.store.set("app", `{"a": "1"}`)
	const data = `data: {out: "[[ .a ]] (( .a )) {{ .a }}"}`
	w.declare("app", secret, "template: {"+data+"}")
	w.awaitKeys(secret, keys{"out": "1 (( .a )) {{ .a }}"})
	w.declare("app", secret, `template: {delimiters: {left: "((", right: "))"}, `+data+"}")
	w.awaitKeys(secret, keys{"out": "[[ .a ]] 1 {{ .a }}"})
}
