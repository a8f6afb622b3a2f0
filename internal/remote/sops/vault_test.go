package sops

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	vault "github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/testenv/sopstest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/internal/version"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func allowing(t *testing.T, ambient bool, text string) Options {
	t.Helper()
	address, err := ParseVaultAddress(text)
	require.NoError(t, err)
	return Options{Ambient: ambient, VaultAddresses: []VaultAddress{address}}
}

func TestVaultTransit(t *testing.T) {
	server, err := vaulttest.Start()
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	require.NoError(t, server.Client.Sys().Mount("team/transit", &vault.MountInput{Type: "transit"}))
	_, err = server.Client.Logical().Write("team/transit/keys/sops", nil)
	require.NoError(t, err)
	ambientToken := []string{"VAULT_TOKEN=" + vaulttest.RootToken}
	file := sopstest.Encrypt(t, ambientToken, "a.yaml", plainYAML, "--hc-vault-transit", server.Address+"/v1/team/transit/keys/sops")
	keys, allowed := entries{vaultEntry: vaulttest.RootToken + "\r\n"}, allowing(t, false, server.Address+"/")

	var strayRequests atomic.Int32
	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayRequests.Add(1) }))
	t.Cleanup(stranger.Close)

	t.Run("the Secret's token, whatever the environment says", func(t *testing.T) {
		setEnvironment(t, []string{"VAULT_AGENT_ADDR=" + stranger.URL, "VAULT_TOKEN=other", "VAULT_SKIP_VERIFY=malformed"})
		keys.opens(t, allowed, file)
	})

	t.Run("the process's CA serves every key", func(t *testing.T) {
		private := httptest.NewUnstartedServer(providertest.Proxy(t, server.Address, nil))
		private.Config.ErrorLog = log.New(io.Discard, "", 0)
		private.StartTLS()
		defer private.Close()
		moved := strings.Replace(file, server.Address, private.URL, 1)
		keys.refuses(t, allowing(t, false, private.URL), moved, "certificate")
		t.Setenv("VAULT_CACERT_BYTES", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})))
		keys.opens(t, allowing(t, false, private.URL), moved)
	})

	t.Run("the process's token serves only where it is allowed", func(t *testing.T) {
		setEnvironment(t, ambientToken)
		entries(nil).opens(t, allowing(t, true, server.Address), file)
		otherKeys(t).refuses(t, allowed, file, "the keys Secret has no sops.vault-token")
		message := entries{vaultEntry: "expired-token"}.refuses(t, allowed, file, "the server answered 403")
		assert.Contains(t, message, "permission denied")
		assert.NotContains(t, message, "expired-token")

		t.Setenv("VAULT_TOKEN", "expired-token")
		entries(nil).refuses(t, allowing(t, true, server.Address), file, "the server answered 403")
	})

	t.Run("no token goes anywhere else", func(t *testing.T) {
		setEnvironment(t, append(ambientToken, "VAULT_MAX_RETRIES=0"))
		redirecting := httptest.NewServer(http.RedirectHandler(stranger.URL, http.StatusTemporaryRedirect))
		defer redirecting.Close()
		at := func(address string) string { return strings.Replace(file, server.Address, address, 1) }

		for _, holder := range []entries{keys, nil} {
			options := allowing(t, holder == nil, server.Address)
			holder.refuses(t, Options{Ambient: holder == nil}, file, "not in vaultAddresses")
			holder.refuses(t, options, at(stranger.URL), "not in vaultAddresses")
			holder.refuses(t, options, at(server.Address+"@"+stranger.Listener.Addr().String()), "not in vaultAddresses")
			holder.refuses(t, options, at(server.Address+"/v1/sys"), "not in vaultAddresses")
			holder.refuses(t, options, strings.Replace(file, "key_name: sops", "key_name: ../keys/sops/rotate", 1), "not that of a transit key")
			holder.refuses(t, options, strings.Replace(file, "team/transit", "team/transit/keys/sops/rotate?", 1), "not that of a transit key")
			holder.refuses(t, allowing(t, holder == nil, redirecting.URL), at(redirecting.URL), "redirects to another host")
		}
	})
	assert.Zero(t, strayRequests.Load())

	t.Run("requests name Inlay, and a service that is down is an outage", func(t *testing.T) {
		setEnvironment(t, append(ambientToken, "VAULT_MAX_RETRIES=0"))
		down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, version.UserAgent(), r.UserAgent())
			w.WriteHeader(http.StatusServiceUnavailable)
		}))
		defer down.Close()
		for _, holder := range []entries{keys, nil} {
			_, err := holder.decrypt(t, allowing(t, holder == nil, down.URL), strings.Replace(file, server.Address, down.URL, 1), YAML)
			require.ErrorIs(t, err, ErrNoKey)
			assert.EqualError(t, storehttp.Outage(err), "the server answered 503 Service Unavailable")
		}
	})

	require.NoError(t, server.Client.Sys().Seal())
	keys.refuses(t, allowed, file, "the server answered 503 Service Unavailable: Vault is sealed")
}

func TestVaultAddresses(t *testing.T) {
	listed := allowing(t, false, "https://vault.example.com")
	for address, same := range map[string]bool{
		"https://Vault.Example.com:443/":     true,
		"http://vault.example.com":           false,
		"https://vault.example.com:8200":     false,
		"https://vault.example.com.evil.net": false,
	} {
		assert.Equal(t, same, allowing(t, false, address).VaultAddresses[0] == listed.VaultAddresses[0], address)
	}
	for _, address := range []string{"", "vault:8200", "unix:///vault.sock", "https://user:pass@vault", "https://*.example.com", "https://vault?a"} {
		_, err := ParseVaultAddress(address)
		require.Error(t, err, address)
	}
}
