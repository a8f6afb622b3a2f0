package sops

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	vault "github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func TestOpenRefuses(t *testing.T) {
	credentials := providertest.Credentials{Objects: []providers.Object{
		providertest.Secret("keys", map[string]string{"a.agekey": sopstest.NewAgeKey(t).File}),
		providertest.Secret("broken", map[string]string{"a.agekey": "text"}),
		providertest.Secret("empty", nil),
	}}
	for _, test := range []struct {
		reason  string
		cluster bool
		change  func(*v1.SOPSProvider)
		want    string
	}{
		{"no source", false, func(s *v1.SOPSProvider) { s.Source.ConfigMap = nil }, ".source: exactly one"},
		{"two sources", false, func(s *v1.SOPSProvider) { s.Source.Secret = s.KeysRef }, ".source: exactly one"},
		{"a tenant could bring any file", true, func(s *v1.SOPSProvider) { s.KeysRef.Namespace = "team" }, ".source.configMap.namespace: must be set"},
		{"a tenant could bring any credential", true, func(s *v1.SOPSProvider) { s.Source.ConfigMap.Namespace = "team" }, ".keysRef.namespace: must be set"},
		{"no keys of its own", false, func(s *v1.SOPSProvider) { s.KeysRef = nil }, ".keysRef: must be set: the controller's own identity needs --allow-ambient-credentials"},
		{"a missing Secret", false, func(s *v1.SOPSProvider) { s.KeysRef.Name = "absent" }, ".keysRef: Secret team/absent does not exist"},
		{"an empty Secret", false, func(s *v1.SOPSProvider) { s.KeysRef.Name = "empty" }, ".keysRef: Secret team/empty is empty"},
		{"a bad key", false, func(s *v1.SOPSProvider) { s.KeysRef.Name = "broken" }, ".keysRef: Secret team/broken: a.agekey: line 1"},
		{"a bad address", false, func(s *v1.SOPSProvider) { s.VaultAddresses = []string{"vault:8200"} }, ".vaultAddresses[0]: must be an address"},
	} {
		config := credentials.Config(v1.Provider{SOPS: settings()})
		test.change(config.Spec.Provider.SOPS)
		if test.cluster {
			config.Store = v1.ObjectReference{Kind: v1.ClusterSecretStoreKind, Name: "store"}
		}
		_, err := Provider.Open(t.Context(), config)
		require.ErrorContains(t, err, "spec.provider.sops"+test.want, test.reason)
	}
}

func TestAMissingSourceIsAnOrdinaryError(t *testing.T) {
	credentials := providertest.Credentials{AllowAmbient: true}
	client, err := Provider.Open(t.Context(), credentials.Config(v1.Provider{SOPS: &v1.SOPSProvider{Source: settings().Source}}))
	require.NoError(t, err)

	_, getErr := client.Get(t.Context(), providers.Ref{Key: "a.yaml"})
	_, findErr := client.Find(t.Context(), providers.Query{})
	for _, err := range []error{getErr, findErr, client.Check(t.Context())} {
		require.EqualError(t, err, "spec.provider.sops.source.configMap: ConfigMap team/files does not exist")
		require.NotErrorIs(t, err, providers.ErrNotFound)
	}
}

func TestTheProcessKeyServesOnlyWhereAllowed(t *testing.T) {
	key := sopstest.NewAgeKey(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SOPS_AGE_KEY_FILE", sopstest.WriteFile(t, "keys.txt", key.File))
	provider := v1.Provider{SOPS: &v1.SOPSProvider{
		KeysRef: &v1.SOPSSecretSelector{Name: "keys"},
		Source:  v1.SOPSSource{Secret: &v1.SOPSSecretSelector{Name: "files"}},
	}}
	assert.Equal(t, []v1.ObjectReference{{Kind: v1.SecretKind, Name: "files"}}, Provider.Contents(&provider))
	credentials := providertest.Credentials{Objects: []providers.Object{
		providertest.Secret("files", map[string]string{"a.txt": key.Encrypt(t, "a.txt", "value")}),
		providertest.Secret("keys", map[string]string{"sops.vault-token": "token"}),
	}}
	get := func() (string, error) {
		client, err := Provider.Open(t.Context(), credentials.Config(provider))
		require.NoError(t, err)
		value, err := client.Get(t.Context(), providers.Ref{Key: "a.txt"})
		return string(value), err
	}

	_, err := get()
	require.ErrorContains(t, err, "the keys Secret has no *.agekey")

	credentials.AllowAmbient, provider.SOPS.KeysRef = true, nil
	value, err := get()
	require.NoError(t, err)
	assert.Equal(t, "value", value)
}

func TestAFileIsDecryptedOnceUntilItChanges(t *testing.T) {
	server, err := vaulttest.Start()
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	require.NoError(t, server.Client.Sys().Mount("transit", &vault.MountInput{Type: "transit"}))
	target, err := url.Parse(server.Address)
	require.NoError(t, err)
	var decryptions atomic.Int32
	var down atomic.Bool
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if r.URL.Path == "/v1/transit/decrypt/sops" {
			decryptions.Add(1)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(counter.Close)
	encrypt := func(plaintext string) []byte {
		return []byte(sopstest.Encrypt(t, []string{"VAULT_TOKEN=" + vaulttest.RootToken}, "a.yaml", plaintext, "--hc-vault-transit", counter.URL+"/v1/transit/keys/sops"))
	}

	files := map[string][]byte{"a.yaml": encrypt("user: old\n")}
	credentials := providertest.Credentials{Objects: []providers.Object{
		configMap(files), providertest.Secret("keys", map[string]string{"sops.vault-token": vaulttest.RootToken}),
	}}
	config := credentials.Config(v1.Provider{SOPS: settings()})
	config.Spec.Provider.SOPS.VaultAddresses = []string{counter.URL}
	opened, err := Provider.Open(t.Context(), config)
	require.NoError(t, err)
	ref := providers.Ref{Key: "a.yaml", Property: "user"}
	readMany := func(want string) {
		var readers sync.WaitGroup
		for range 20 {
			readers.Go(func() {
				value, err := opened.Get(t.Context(), ref)
				if assert.NoError(t, err) {
					assert.Equal(t, want, string(value))
				}
			})
		}
		readers.Wait()
	}

	down.Store(true)
	_, err = opened.Get(t.Context(), ref)
	require.ErrorContains(t, err, "502")
	down.Store(false)
	readMany("old")
	assert.EqualValues(t, 1, decryptions.Load(), "a failure is not kept, and readers share one decryption")

	files["b.yaml"] = encrypt("other: file\n")
	readMany("old")
	assert.EqualValues(t, 1, decryptions.Load(), "another file's change does not count")

	files["a.yaml"] = encrypt("user: new\n")
	readMany("new")
	assert.EqualValues(t, 2, decryptions.Load())

	kept := opened.(*client).files.byName["a.yaml"]
	kept.decrypted = kept.decrypted.Add(-plaintextLife)
	down.Store(true)
	_, err = opened.Get(t.Context(), ref)
	require.ErrorContains(t, err, "502", "an old plaintext does not stand in for the key service")
	down.Store(false)
	readMany("new")
	assert.EqualValues(t, 3, decryptions.Load())

	delete(files, "a.yaml")
	_, err = opened.Get(t.Context(), ref)
	require.ErrorIs(t, err, providers.ErrNotFound)
	assert.Empty(t, opened.(*client).files.byName, "a removed file's plaintext is not kept")
	require.NoError(t, opened.Close(t.Context()))
}
