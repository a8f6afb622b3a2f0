package cli

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/pkg/providers/providertest"
)

func pushSecret(name, store, spec string) string {
	return fmt.Sprintf(`---
{apiVersion: external-secrets.io/v1alpha1, kind: PushSecret, metadata: {name: %s}, spec: {secretStoreRefs: [{name: %s}], selector: {secret: {name: source}}, %s}}
`, name, store, spec)
}

func TestCheckOfPushSecrets(t *testing.T) {
	faults := providertest.NewFaults(t)
	server := faults.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mark := map[bool]string{false: `"managed-by": "external-secrets"`}[strings.HasSuffix(r.URL.Path, "theirs")]
		_, _ = fmt.Fprintf(w, `{"data": {"data": {"a": "planted-1"}, "metadata": {"version": 1, "custom_metadata": {%s}}}}`, mark)
	}))
	to := func(key, property string) string {
		return fmt.Sprintf(`data: [{match: {secretKey: %s, remoteRef: {remoteKey: %q, property: a}}}]`, property, key)
	}
	input := `---
{apiVersion: v1, kind: Secret, metadata: {name: source}, stringData: {a: planted-1, b: planted-2}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: vault}, spec: {provider: {vault: {server: "` + server + `", path: kv, auth: {tokenSecretRef: {name: source, key: a}}}}}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: files}, spec: {provider: {sops: {source: {configMap: {name: files}}, keysRef: {name: keys}}}}}
` + pushSecret("equal", "vault", to("equal", "a")) + pushSecret("changed", "vault", to("changed", "b")) + pushSecret("theirs", "vault", to("theirs", "a")) +
		pushSecret("second", "vault", to("equal", "b")) + pushSecret("empty", "vault", "data: []") + pushSecret("read-only", "files", to("x", "a")) +
		pushSecret("template", "vault", to("x", "a")+`, template: {data: {a: "{{ .a | unheardOf }}"}}`)

	stdout, stderr, code := runOffline(t, input, "check", "-")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stderr, "4 blockers, 0 warnings")
	for _, want := range []string{
		`push +PushSecret default/second .* PushSecret default/equal pushes another source there`, `field +PushSecret default/empty +spec: either data or dataTo`,
		`push +PushSecret default/read-only .* cannot be pushed to`, `template +PushSecret default/template +spec.template.data.*unheardOf`,
	} {
		assert.Regexp(t, want, stdout)
	}
	assert.Empty(t, faults.Requests())

	stdout, stderr, _ = runOffline(t, input, "check", "-", "--fetch")
	assert.Regexp(t, `blocker +push +PushSecret default/theirs +would be refused: .* inlay.dev/adopt`, stdout)
	assert.Regexp(t, `warning +change +PushSecret default/changed +changed \(property a\) in SecretStore vault would be written`, stdout)
	assert.NotRegexp(t, `PushSecret default/equal  `, stdout)
	assert.NotContains(t, stdout+stderr, "planted")
	for _, request := range faults.Requests() {
		assert.Equal(t, http.MethodGet, request.Method)
	}

	_, stderr, code = runOffline(t, pushSecret("empty", "vault", "data: []"), "render", "-")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, stderr, "either data or dataTo")
}

func TestCheckBesideTheOperator(t *testing.T) {
	input := `---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: moved}, spec: {controller: inlay, provider: {fake: {data: []}}}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: stays}, spec: {provider: {conjur: {url: x}}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: theirs}, spec: {secretStoreRef: {name: stays}, dataFrom: [{extract: {key: a}}]}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: storeless}, spec: {dataFrom: [{sourceRef: {generatorRef: {kind: Grafana, name: a}}}]}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: mixed}, spec: {secretStoreRef: {name: moved}, dataFrom: [{extract: {key: a}}, {extract: {key: a}, sourceRef: {storeRef: {name: stays}}}]}}
`
	for flag, want := range map[string]string{"--with-eso-defaults": "1 blocker,", "--with-eso-defaults=false": "2 blockers,"} {
		crds, _, _ := runOffline(t, "", "crds", flag)
		stdout, stderr, _ := runOffline(t, crds+input, "check", "-", "--controller-class=inlay", "--require-controller-class")
		assert.Regexp(t, `blocker +class +ExternalSecret default/mixed +uses stores of two controller classes`, stdout)
		assert.Contains(t, stderr, want, stdout)
		assert.Contains(t, stderr, "stay with External Secrets Operator")
	}
}

func TestCheckNamesWhatNeitherControllerWouldDo(t *testing.T) {
	input := `---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: typo}, spec: {controller: inlya, provider: {fake: {data: []}}}}
---
{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: stays}, spec: {controller: default, provider: {fake: {data: []}}}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: kept}, spec: {dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: a, keep: true}}}]}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: plain}, spec: {dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: a}}}]}}
`
	stdout, stderr, _ := runOffline(t, input, "check", "-", "--controller-class=inlay", "--require-controller-class")
	assert.Regexp(t, `warning +class +SecretStore default/typo +names the controller class "inlya"`, stdout)
	assert.Regexp(t, `warning +class +ExternalSecret default/kept +.*ignores spec.dataFrom\[\].sourceRef.generatorRef.keep`, stdout)
	assert.Contains(t, stderr, "2 warnings")
}

func TestCheckMissesNoStoreWhereNoNamespaceIsSelected(t *testing.T) {
	stdout, stderr, _ := runOffline(t, `{apiVersion: external-secrets.io/v1alpha1, kind: ClusterPushSecret, metadata: {name: all}, spec: {namespaceSelectors: [{matchLabels: {a: b}}],
  pushSecretSpec: {secretStoreRefs: [{name: vault}], selector: {secret: {name: source}}, data: [{match: {remoteRef: {remoteKey: a}}}]}}}`, "check", "-")
	assert.NotContains(t, stdout+stderr, "default/vault")
	assert.Contains(t, stderr, "selects no namespace")
}
