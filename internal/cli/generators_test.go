package cli

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/mototest"
)

// usingGenerator gives an ExternalSecret and, unless spec is empty, its generator.
func usingGenerator(kind, spec, more string) string {
	manifests := fmt.Sprintf("---\n{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: app}, spec: {dataFrom: [{sourceRef: {generatorRef: {kind: %s, name: g}}}], %s}}\n", kind, more)
	if spec == "" {
		return manifests
	}
	return manifests + fmt.Sprintf("---\n{apiVersion: generators.external-secrets.io/v1alpha1, kind: %s, metadata: {name: g}, spec: %s}\n", kind, spec)
}

func TestRenderKnowsAGeneratorsKeysWithoutItsObject(t *testing.T) {
	for kind, key := range map[string]string{
		"ACRAccessToken": "password", "ECRAuthorizationToken": "proxy_endpoint", "GCRAccessToken": "expiry",
		"GithubAccessToken": "token", "SSHKey": "publicKey", "STSSessionToken": "session_token",
	} {
		stdout, stderr, code := runOffline(t, usingGenerator(kind, "", ""), "render", "-")
		require.Zero(t, code, stderr)
		assert.Contains(t, stdout, key+": ", kind)

		_, stderr, code = runOffline(t, usingGenerator(kind, "", "target: {template: {data: {v: '{{ .typo }}'}}}"), "render", "-")
		assert.Equal(t, exitFailed, code, kind)
		assert.Contains(t, stderr, `no key "typo"`)
	}
}

func TestRenderGivesAFakesOwnValues(t *testing.T) {
	const target = "target: {template: {data: {v: '{{ .a | upper }}'}}}"
	for kind, spec := range map[string]string{"Fake": "{data: {a: plain}}", "ClusterGenerator": "{kind: Fake, generator: {fakeSpec: {data: {a: plain}}}}"} {
		stdout, stderr, code := runOffline(t, usingGenerator(kind, spec, target), "render", "-", "--show-secrets")
		require.Zero(t, code, stderr)
		assert.Regexp(t, "v: (PLAIN|"+base64.StdEncoding.EncodeToString([]byte("PLAIN"))+")", stdout)
		assert.NotContains(t, stderr, "placeholder")

		_, stderr, code = runOffline(t, usingGenerator(kind, "", target), "render", "-")
		assert.Zero(t, code, stderr)
		assert.Contains(t, stderr, "placeholders")
	}
}

func TestCheckTriesEachGeneratorsLogin(t *testing.T) {
	mototest.Confine(t, "http://127.0.0.1:1")
	for _, c := range []struct{ kind, spec, want string }{
		{"ACRAccessToken", "{registry: own.test, auth: {managedIdentity: {}}}", "blocker +generator .*must end in .azurecr.io"},
		{"ECRAuthorizationToken", "{region: eu-west-1}", "blocker +generator .*--allow-ambient-credentials"},
		{"STSSessionToken", "{region: eu-west-1, auth: {jwt: {}}}", "blocker +generator .*auth.jwt"},
		{"GCRAccessToken", "{projectID: shop, auth: {}}", "blocker +generator .*--allow-ambient-credentials"},
		{"GithubAccessToken", "{appID: '1', installID: '2', auth: {privateKey: {secretRef: {name: key, key: pem}}}}", "^[^b]*warning +change .*sooner than refreshInterval"},
		{"Webhook", "{url: 'https://other.test', result: {}}", "blocker +generator .*--webhook-allowed-hosts"},
		{"ClusterGenerator", "{kind: Webhook, generator: {webhookSpec: {url: 'https://other.test', result: {}}}}", "^$"},
		{"Webhook", "{url: 'https://allowed.test', result: {}}", "^$"},
		{"Fake", "{controller: other}", "warning +class"},
		{"SSHKey", "{keySize: 512}", "blocker +generator .*keySize"},
	} {
		stdout, stderr, _ := runOffline(t, usingGenerator(c.kind, c.spec, ""), "check", "-", "--webhook-allowed-hosts=allowed.test")
		assert.Regexp(t, c.want, stdout, "%s: %s", c.kind, stderr)
	}
}
