package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHostedStoresAreReadOnlyWithFetch(t *testing.T) {
	var requests atomic.Int32
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer listener.Close()
	t.Setenv("DOPPLER_BASE_URL", listener.URL)
	const id = "aaaaaaaa-0000-0000-0000-000000000000"
	fill := strings.NewReplacer("ADDRESS", fmt.Sprintf("%q", listener.URL), "TOKEN", "{name: login, key: token}", "UUID", id)

	for name, settings := range map[string]string{
		// The SDK could not parse this token, so even a fault here would send nothing to 1Password.
		"onepasswordSDK":          "{vault: home, auth: {serviceAccountSecretRef: TOKEN}}",
		"bitwardensecretsmanager": "{bitwardenServerSDKURL: ADDRESS, organizationID: UUID, projectID: UUID, auth: {secretRef: {credentials: TOKEN}}}",
		"infisical":               "{hostAPI: ADDRESS, secretsScope: {projectSlug: a, environmentSlug: b}, auth: {tokenAuthCredentials: {accessToken: TOKEN}}}",
		"doppler":                 "{auth: {secretRef: {dopplerToken: TOKEN}}}",
		"openBao":                 "{server: ADDRESS, auth: {tokenSecretRef: TOKEN}}",
	} {
		t.Run(name, func(t *testing.T) {
			requests.Store(0)
			input := "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: test}}\n---\n" +
				"{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: store}, spec: {provider: {" + name + ": " + fill.Replace(settings) + "}}}\n" +
				templated("app", "{{ .pw }}")
			stdout, stderr, code := runOffline(t, input, "render", "-")
			assert.Zero(t, code, stderr)
			assert.Contains(t, stdout, "PLACEHOLDER_pw")
			stdout, stderr, code = runOffline(t, input, "check", "-", "--unsafe-allow-non-secret-targets")
			assert.Zero(t, code, stdout+stderr)
			assert.Zero(t, requests.Load())
			if name != "onepasswordSDK" {
				_, stderr, _ = runOffline(t, input, "render", "-", "--fetch")
				assert.Contains(t, stderr, "403")
				assert.NotZero(t, requests.Load())
			}
		})
	}
}
