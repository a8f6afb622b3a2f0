package externalsecret_test

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestNoFailureShowsAValue(t *testing.T) {
	t.Parallel()
	const marker = `Zq7"xKv9 #wPj4: [Rb2mXt8!`
	data := func(text string) string { return fmt.Sprintf("template: {data: {out: %q}}", text) }
	pasted := func(target, text string) string {
		return strings.Replace(literal(target, text), "{", "{interpolation: Text, ", 1)
	}
	w := newWorld(t)
	document, err := json.Marshal(keys{"pw": marker})
	require.NoError(t, err)
	w.store.set("secret", string(document))
	w.store.set("plain", marker)
	w.store.set("binary", marker+"\x00\xff")

	for i, stage := range []struct {
		kind         targetKind
		target, from string
	}{
		{secret, "", "{extract: {key: plain}}"},
		{secret, "", "{extract: {key: secret, decodingStrategy: Base64}}"},
		{secret, "", "{extract: {key: secret}, rewrite: [{merge: {}}]}"},
		{secret, data("{{ .pwd }}"), ""},
		{secret, data("{{ fail .pw }}"), ""},
		{secret, data("{{ mustFromJson .pw }}"), ""},
		{secret, data(`{{ mustRegexMatch .pw "x" }}`), ""},
		{secret, data("{{ range .pw }}{{ end }}"), ""},
		{secret, data("{{ .pw | pkcs12key }}"), ""},
		{secret, data(`{{ mustToDate "2006" .pw }}`), ""},
		{secret, pasted("Data", "a: b: {{ .pw }}"), ""},
		{secret, pasted("Data", "a: *{{ .pw | b64enc }}"), ""},
		{secret, literal("Data", "{{ .pw }}: a\n{{ .pw }}: b"), ""},
		{secret, literal("Data", "{{ .pw }}: a"), ""},
		{secret, `template: {metadata: {labels: {a: "{{ .pw }}"}}}`, ""},
		{secret, `template: {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: "{{ .pw }}"}}`, ""},
		{configMap, literal("Annotations", "{{ .pw | upper }}: a"), ""},
		{widget, literal("spec", "replicas: {{ .pw }}"), ""},
		{widget, pasted("spec", "replicas: {{ .pw | quote }}"), ""},
		{widget, literal("spec", "code: {{ .pw }}"), ""},
		{widget, literal("spec", "code: {{ .pw | b64enc }}"), ""},
		{widget, literal("spec", "code: {{ .pw | trunc 12 }}"), ""},
		{widget, literal("spec", "quoted: {{ .pw }}"), ""},
		{widget, literal("spec", "{{ .pw }}: a"), ""},
	} {
		name := fmt.Sprint("stage-", i)
		w.declare(name, stage.kind, stage.target, "dataFrom: ["+cmp.Or(stage.from, "{extract: {key: secret}}")+"]")
		t.Log(w.awaitFailure(name, "spec.").Status.Conditions.Ready().Message)
		w.awaitEvent(name, v1.EventUpdateFailed)
	}
	w.declare("binary", widget, "", "dataFrom: [], data: [{secretKey: a, remoteRef: {key: binary}}]")
	w.awaitFailure("binary", "UTF-8")
	w.declare("binary", secret, "", "dataFrom: [], data: [{secretKey: a, remoteRef: {key: binary, nullBytePolicy: Fail}}]")
	w.awaitFailure("binary", "spec.data[0]")

	var events corev1.EventList
	var externalSecrets v1.ExternalSecretList
	require.NoError(t, cluster.Client.List(t.Context(), &events, client.InNamespace(w.namespace)))
	require.NoError(t, cluster.Client.List(t.Context(), &externalSecrets, client.InNamespace(w.namespace)))
	metrics, err := w.registry.Gather()
	require.NoError(t, err)
	for place, shown := range (keys{"log": w.log.String(), "Events": fmt.Sprint(events), "status": fmt.Sprint(externalSecrets), "metrics": fmt.Sprint(metrics)}) {
		require.Contains(t, shown, "stage-3", "the %s hold the failures", place)
		for _, piece := range []string{`Zq7"`, `Zq7\"`, "xKv9", "wPj4", "Rb2mXt8", base64.StdEncoding.EncodeToString([]byte(marker))[:8]} {
			assert.NotContains(t, strings.ToLower(shown), strings.ToLower(piece), place)
		}
	}
}

func TestATemplateFromASecretIsNotQuoted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put(secret, "templates", keys{"config": "password=ab{{hunter2}}cd"})
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "template: {templateFrom: [{secret: {name: templates, items: [{key: config}]}}]}")
	es := w.awaitFailure("app", "items[0]", "line 1")
	assert.NotContains(t, es.Status.Conditions.Ready().Message+w.log.String(), "hunter2")
}
