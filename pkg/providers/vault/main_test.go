package vault

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// server has the KV v2 engine secret/ and the KV v1 engine legacy/. Its policy "reader" may read all of them but secret/forbidden.
var server *vaulttest.Server

var greeting = providers.Ref{Key: "greeting", Property: "text"}

func TestMain(m *testing.M) {
	var err error
	if server, err = vaulttest.Start(); err != nil {
		log.Fatal(err)
	}
	defer server.Stop()
	if err := prepare(server); err != nil {
		panic(err)
	}
	m.Run()
}

func prepare(server *vaulttest.Server) error {
	if err := server.Client.Sys().Mount("legacy", &api.MountInput{Type: "kv"}); err != nil {
		return err
	}
	if _, err := server.Client.Logical().Write("secret/data/greeting", object{"data": object{"text": "hello"}}); err != nil {
		return err
	}
	return server.Client.Sys().PutPolicy("reader", `
		path "secret/*" { capabilities = ["read", "list"] }
		path "legacy/*" { capabilities = ["read", "list"] }
		path "secret/data/forbidden" { capabilities = ["deny"] }`)
}

type object = map[string]any

func write(t *testing.T, path string, data object) *api.Secret {
	t.Helper()
	answer, err := server.Client.Logical().Write(path, data)
	require.NoError(t, err)
	return answer
}

// put stores a JSON object, as written, in secret/.
func put(t *testing.T, name, document string) {
	t.Helper()
	write(t, "secret/data/"+name, object{"data": json.RawMessage(document)})
}

// unique makes a name that no other test, and no earlier run of this one, has used.
func unique() string { return strings.ToLower(rand.Text()) }

// enableAuth mounts a login method at its default path, until the test ends.
func enableAuth(t *testing.T, method string) {
	t.Helper()
	require.NoError(t, server.Client.Sys().EnableAuthWithOptions(method, &api.EnableAuthOptions{Type: method}))
	t.Cleanup(func() { require.NoError(t, server.Client.Sys().DisableAuth(method)) })
}

// setup is a store that a test adjusts and then opens. At first it reads secret/ with the root token, through its faults.
type setup struct {
	v1.VaultProvider
	t           *testing.T
	faults      *providertest.Faults
	credentials providertest.Credentials
	retry       v1.RetrySettings
}

func newSetup(t *testing.T) *setup { return newSetupBehind(t, providertest.NewFaults(t)) }

func newSetupBehind(t *testing.T, faults *providertest.Faults) *setup {
	s := &setup{t: t, faults: faults, retry: v1.RetrySettings{RetryInterval: "1ms"}}
	s.Server, s.Path = faults.Serve(providertest.Proxy(t, server.Address, nil)), "secret"
	s.Auth = &v1.VaultAuth{TokenSecretRef: s.secret(vaulttest.RootToken)}
	return s
}

// secret puts a value into a new Secret.
func (s *setup) secret(value string) *v1.SecretKeySelector {
	selector := s.secretWithKey("value", value)
	selector.Key = "value"
	return selector
}

// secretWithKey gives a selector that leaves the key to its default.
func (s *setup) secretWithKey(key, value string) *v1.SecretKeySelector {
	name := fmt.Sprint("secret-", len(s.credentials.Objects))
	s.credentials.Objects = append(s.credentials.Objects, providertest.Secret(name, map[string]string{key: value}))
	return &v1.SecretKeySelector{Name: name}
}

func (s *setup) config() providers.Config {
	config := s.credentials.Config(v1.Provider{Vault: &s.VaultProvider})
	config.Spec.RetrySettings = &s.retry
	return config
}

func (s *setup) open() providers.Client {
	s.t.Helper()
	return providertest.Open(s.t, Provider, s.config())
}

// failure gives the error of opening the store or else of reading from it, and checks what all errors have in common.
func (s *setup) failure() string {
	s.t.Helper()
	client, err := Provider.Open(s.t.Context(), s.config())
	if err == nil {
		_, err = client.Get(s.t.Context(), greeting)
		require.NoError(s.t, client.Close(s.t.Context()))
	}
	require.Error(s.t, err)
	require.NotErrorIs(s.t, err, providers.ErrNotFound)
	require.NotContains(s.t, err.Error(), "\n")
	require.NotContains(s.t, err.Error(), vaulttest.RootToken)
	require.NotContains(s.t, err.Error(), providertest.Planted)
	return err.Error()
}

// requests lists those whose path holds the text.
func (s *setup) requests(text string) (matching []providertest.Request) {
	for _, request := range s.faults.Requests() {
		if strings.Contains(request.URL.Path, text) {
			matching = append(matching, request)
		}
	}
	return matching
}

func requireGreeting(t *testing.T, client providers.Client) {
	t.Helper()
	value, err := client.Get(t.Context(), greeting)
	require.NoError(t, err)
	require.Equal(t, "hello", string(value))
}
