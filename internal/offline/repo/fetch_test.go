package repo_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/offline/repo"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers/vault"
)

func TestFetchedValuesFeedSubstitutionAndAreMasked(t *testing.T) {
	t.Parallel()
	server, err := vaulttest.Start()
	require.NoError(t, err)
	defer server.Stop()
	_, err = server.Client.KVv2("secret").Put(t.Context(), "vars", map[string]any{"ZONE": "hush.example"})
	require.NoError(t, err)

	source := files{
		"c/ks.yaml": ks("app", "app", from("Secret", "vars")) + object("Secret", "token", fmt.Sprintf("stringData: {token: %q}", vaulttest.RootToken)) +
			object("SecretStore", "vault", fmt.Sprintf("spec: {provider: {vault: {server: %q, path: secret, auth: {tokenSecretRef: {name: token, key: token}}}}}", server.Address)) +
			object("ExternalSecret", "vars", "spec: {secretStoreRef: {name: vault}, dataFrom: [{extract: {key: vars}}]}"),
		"app/a.yaml": configMap("a", "at ${ZONE}") + configMap("b", "at ${TYPO}"),
	}
	with := func(fetch bool) option {
		return func(options *repo.Options) {
			options.Render.Providers, options.Render.Fetch = append(options.Render.Providers, vault.Provider), fetch
		}
	}
	offline := load(t, source, with(false))
	assert.Equal(t, "at PLACEHOLDER_ZONE", field(t, offline, "ConfigMap a", "data.key"))
	assert.Empty(t, findings(t, offline))

	fetched := load(t, source, with(true))
	assert.Equal(t, "at <masked>", field(t, fetched, "ConfigMap a", "data.key"))
	assert.Contains(t, printed(t, fetched), "the variable TYPO is not set")
	assertHidden(t, printed(t, fetched))
	assert.Equal(t, "at hush.example", field(t, load(t, source, with(true), showSecrets), "ConfigMap a", "data.key"))
}
