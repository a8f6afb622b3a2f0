package openbao

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

type object = map[string]any

// Vault stands in for OpenBao, which has the same API.
func TestAgainstVault(t *testing.T) {
	server, err := vaulttest.Start()
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	write := func(path string, data object) *api.Secret {
		answer, err := server.Client.Logical().Write(path, data)
		require.NoError(t, err)
		return answer
	}
	put := func(name, document string) { write("kv/data/"+name, object{"data": json.RawMessage(document)}) }
	write("sys/mounts/legacy", object{"type": "kv"})
	write("sys/remount", object{"from": "secret", "to": "kv"})
	write("sys/policy/reader", object{"policy": `path "kv/*" { capabilities = ["read", "list"] }`})
	write("sys/auth/userpass", object{"type": "userpass"})
	write("auth/userpass/users/app", object{"password": "hunter2", "token_policies": "reader"})
	write("sys/auth/approle", object{"type": "approle"})
	write("auth/approle/role/app", object{"role_id": "app", "token_policies": "reader"})
	secretID := write("auth/approle/role/app/secret-id", nil).Data["secret_id"].(string)
	require.Eventually(t, func() bool {
		_, err := server.Client.Logical().Write("kv/data/ready", object{"data": object{"a": "b"}})
		return err == nil
	}, testenv.Patience, testenv.Poll)

	credentials := providertest.Credentials{Objects: []providers.Object{
		providertest.Secret("login", map[string]string{"token": vaulttest.RootToken, "password": "hunter2", "id": secretID}),
	}}
	key := func(name string) v1.SecretKeySelector { return v1.SecretKeySelector{Name: "login", Key: name} }
	open := func(t *testing.T, settings v1.OpenBaoProvider) providers.Client {
		settings.Server = server.Address
		return providertest.Open(t, Provider, credentials.Config(v1.Provider{OpenBao: &settings}))
	}
	get := func(t *testing.T, client providers.Client, ref providers.Ref) string {
		value, err := client.Get(t.Context(), ref)
		require.NoError(t, err)
		return string(value)
	}

	t.Run("contract", providertest.Contract{
		Provider: Provider,
		Put: func(_ *testing.T, entry providertest.Entry) {
			put(entry.Name, entry.JSON())
			write("kv/metadata/"+entry.Name, object{"custom_metadata": entry.Tags})
		},
		Rotate: func(_ *testing.T, entry providertest.Entry) { put(entry.Name, entry.JSON()) },
		Config: func(t *testing.T, faults *providertest.Faults) providers.Config {
			config := credentials.Config(v1.Provider{OpenBao: &v1.OpenBaoProvider{
				Server: faults.Serve(providertest.Proxy(t, server.Address, nil)),
				Auth:   &v1.OpenBaoAuth{AppRole: &v1.VaultAppRoleAuth{RoleID: "app", SecretRef: key("id")}},
			}})
			config.Spec.RetrySettings = &v1.RetrySettings{RetryInterval: "1ms"}
			return config
		},
	}.Run)

	t.Run("keys stay below the mount", func(t *testing.T) {
		put("db", `{"at": "top"}`)
		put("kv/db", `{"at": "kv", "n": 1.5}`)
		put("kv/deep/db", `{"at": "deep"}`)
		put("data/db", `{"at": "data"}`)
		client := open(t, v1.OpenBaoProvider{Auth: &v1.OpenBaoAuth{UserPass: &v1.VaultPasswordAuth{Username: "app", SecretRef: key("password")}}})
		assert.Equal(t, "kv", get(t, client, providers.Ref{Key: "kv/db", Property: "at"}))
		assert.Equal(t, "data", get(t, client, providers.Ref{Key: "data/db", Property: "at"}))
		assert.Equal(t, "1.5", get(t, client, providers.Ref{Key: "kv/db", Property: "n"}))
		for path, want := range map[string]string{"": `{"at":"top"}`, "kv": `{"at":"kv","n":1.5}`} {
			found, err := client.Find(t.Context(), providers.Query{Path: path, Name: regexp.MustCompile("db")})
			require.NoError(t, err)
			assert.Equal(t, map[string]string{"db": want}, providertest.Strings(found))
		}
		assert.NotImplements(t, (*providers.Writer)(nil), client)
	})

	t.Run("v1", func(t *testing.T) {
		write("legacy/legacy/db", object{"at": "legacy"})
		client := open(t, v1.OpenBaoProvider{Path: "legacy", Version: v1.VaultKVv1, Auth: &v1.OpenBaoAuth{TokenSecretRef: new(key("token"))}})
		assert.Equal(t, "legacy", get(t, client, providers.Ref{Key: "legacy/db", Property: "at"}))
		_, err := client.Get(t.Context(), providers.Ref{Key: "legacy/db", Version: "1"})
		require.ErrorContains(t, err, "keeps no versions")
	})

	t.Run("the controller's token", func(t *testing.T) {
		t.Setenv("BAO_TOKEN", vaulttest.RootToken)
		_, err := Provider.Open(t.Context(), credentials.Config(v1.Provider{OpenBao: &v1.OpenBaoProvider{Server: server.Address}}))
		require.ErrorContains(t, err, "spec.provider.openBao.auth: is not set, and the controller's own identity needs")
		credentials.AllowAmbient = true
		assert.Equal(t, "b", get(t, open(t, v1.OpenBaoProvider{}), providers.Ref{Key: "ready", Property: "a"}))
	})
}
