package render_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/render"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
)

func store(provider string) string {
	return `{apiVersion: external-secrets.io/v1beta1, kind: SecretStore, metadata: {name: store}, spec: {provider: ` + provider + `}}`
}

func secret(name, key, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s: %q}}", name, key, value)
}

var (
	offlineOptions = render.Options{ShowSecrets: true}
	fetchOptions   = render.Options{ShowSecrets: true, Fetch: true}
)

func TestVaultIsReadOnlyWhenAskedFor(t *testing.T) {
	es := externalSecret(password + ", target: {" + configMap + "}")
	vaultStore := func(address, auth string) string {
		return store(fmt.Sprintf("{vault: {server: %q, path: secret, auth: %s}}", address, auth))
	}
	const byToken, byAccount = "{tokenSecretRef: {name: login, key: token}}", "{kubernetes: {role: app, serviceAccountRef: {name: app}}}"
	login := secret("login", "token", vaulttest.RootToken)
	t.Setenv("VAULT_TOKEN", "")

	var requests atomic.Int32
	listener := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer listener.Close()
	check(t, renderAll(t, offlineOptions, vaultStore(listener.URL, byToken), login, es), "{pw: PLACEHOLDER_pw}")
	assert.Zero(t, requests.Load())

	server, err := vaulttest.Start()
	require.NoError(t, err)
	defer server.Stop()
	_, err = server.Client.KVv2("secret").Put(t.Context(), "db", map[string]any{"password": "hunter2"})
	require.NoError(t, err)
	check(t, renderAll(t, fetchOptions, vaultStore(server.Address, byToken), login, es), "{pw: hunter2}")
	check(t, renderAll(t, fetchOptions, es), "error: SecretStore apps/store is not among the files")
	check(t, renderAll(t, fetchOptions, vaultStore(server.Address, byAccount), es), "error: only a cluster can issue a token")

	t.Setenv("VAULT_TOKEN", vaulttest.RootToken)
	check(t, renderAll(t, fetchOptions, vaultStore(server.Address, byAccount), es), "{pw: hunter2}")
}

func TestSOPSIsReadWithTheKeysAmongTheFiles(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	files := secret("files", "db.yaml", key.Encrypt(t, "db.yaml", "password: hunter2\n"))
	keys := secret("keys", "a.agekey", key.File)
	sopsStore := store("{sops: {source: {secret: {name: files}}, keysRef: {name: keys}}}")
	es := externalSecret("data: [{secretKey: pw, remoteRef: {key: db.yaml, property: password}}], target: {" + configMap + "}")
	t.Setenv("SOPS_AGE_KEY", key.File)

	check(t, renderAll(t, offlineOptions, sopsStore, files, keys, es), "{pw: hunter2}")
	check(t, renderAll(t, fetchOptions, sopsStore, files, es), "{pw: hunter2}")
	check(t, renderAll(t, offlineOptions, sopsStore, files, secret("keys", "a.agekey", sopstest.NewAgeKey(t).File), es), "error: cannot be decrypted")
	for reason, others := range map[string][]string{
		"the user's own key needs --fetch": {files},
		"the source is elsewhere":          {keys},
		"the only key needs a service":     {files, secret("keys", "sops.vault-token", "token")},
		"the keys are encrypted too":       {files, key.Encrypt(t, "keys.yaml", keys, "--encrypted-regex", "^stringData$")},
	} {
		t.Run(reason, func(t *testing.T) {
			check(t, renderAll(t, offlineOptions, append(others, sopsStore, es)...), "{pw: PLACEHOLDER_pw}")
		})
	}
}
