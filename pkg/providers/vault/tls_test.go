package vault

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// identity is a self-signed client certificate.
type identity struct{ certificateFile, keyFile, certificate, key string }

func newIdentity(t *testing.T) identity {
	folder := t.TempDir()
	made := identity{certificateFile: filepath.Join(folder, "crt"), keyFile: filepath.Join(folder, "key")}
	output, err := exec.Command(testenv.Program(t, "openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
		"-subj", "/CN=app", "-addext", "extendedKeyUsage=clientAuth", "-out", made.certificateFile, "-keyout", made.keyFile).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for file, text := range map[string]*string{made.certificateFile: &made.certificate, made.keyFile: &made.key} {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		*text = string(content)
	}
	return made
}

func TestAVaultWithTLS(t *testing.T) {
	folder := t.TempDir()
	secure, ca, err := vaulttest.StartTLS(folder)
	require.NoError(t, err)
	defer secure.Stop()
	require.NoError(t, prepare(secure))
	app, stranger := newIdentity(t), newIdentity(t)
	newStore := func(t *testing.T) *setup {
		store := newSetup(t)
		store.Server, store.CABundle = secure.Address, ca
		return store
	}
	const untrusted = "^spec.provider.vault.server: its certificate is not trusted; check caBundle or caProvider"

	t.Run("custom CA", func(t *testing.T) {
		store := newStore(t)
		requireGreeting(t, store.open())
		store.CABundle = []byte(stranger.certificate)
		assert.Regexp(t, untrusted, store.failure())
		store.CABundle = nil
		assert.Regexp(t, untrusted, store.failure())
		store.CAProvider = &v1.CAProvider{Type: v1.SecretKind, Name: store.secret(string(ca)).Name, Key: "value"}
		requireGreeting(t, store.open())
	})

	require.NoError(t, secure.Client.Sys().EnableAuth("cert", "cert", ""))
	_, err = secure.Client.Logical().Write("auth/cert/certs/app", object{"certificate": app.certificate, "token_policies": "reader"})
	require.NoError(t, err)
	t.Run("certificate login", func(t *testing.T) {
		store := newStore(t)
		login := &v1.VaultCertAuth{ClientCert: store.secretWithKey("tls.crt", "\ufeff"+app.certificate), SecretRef: store.secretWithKey("tls.key", app.key)}
		store.Auth = &v1.VaultAuth{Cert: login}
		requireGreeting(t, store.open())
		login.VaultRole = "other"
		assert.Regexp(t, "^spec.provider.vault.auth.cert: login at auth/cert/login: ", store.failure())
		login.VaultRole = "app"
		requireGreeting(t, store.open())
		login.SecretRef = store.secret(stranger.key)
		assert.Equal(t, "spec.provider.vault.auth.cert: tls: private key does not match public key", store.failure())
		login.ClientCert = store.secret(stranger.certificate)
		assert.Regexp(t, "^spec.provider.vault.auth.cert: login at auth/cert/login: ", store.failure())
	})

	for name, value := range map[string]string{"VAULT_CACERT": filepath.Join(folder, "vault-ca.pem"), "VAULT_SKIP_VERIFY": "true"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			store := newStore(t)
			store.CABundle = nil
			if name == "VAULT_SKIP_VERIFY" {
				assert.Regexp(t, untrusted, store.failure())
				store.credentials.AllowAmbient = true
			}
			requireGreeting(t, store.open())
			store.CABundle = []byte(stranger.certificate)
			assert.Regexp(t, untrusted, store.failure(), "the store's own CA wins")
		})
	}

	t.Run("a caBundle that is encoded twice", func(t *testing.T) {
		store := newStore(t)
		store.CABundle = []byte(base64.StdEncoding.EncodeToString(ca) + "\n")
		requireGreeting(t, store.open())
	})

	t.Run("a malformed variable", func(t *testing.T) {
		t.Setenv("VAULT_SKIP_VERIFY", "malformed")
		assert.Contains(t, newStore(t).failure(), "a VAULT_* variable")
	})

	t.Run("sealed", func(t *testing.T) {
		store := newStore(t)
		client := store.open()
		requireGreeting(t, client)
		require.NoError(t, secure.Client.Sys().Seal())
		assert.Equal(t, "secret/data/greeting: Vault is sealed (503 Service Unavailable)", store.failure())
		assert.ErrorContains(t, client.Check(t.Context()), "Vault is sealed")
	})
}

func TestAListenerThatRequiresACertificate(t *testing.T) {
	app := newIdentity(t)
	listener := httptest.NewUnstartedServer(providertest.Proxy(t, server.Address, nil))
	listener.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	listener.TLS.ClientCAs.AppendCertsFromPEM([]byte(app.certificate))
	listener.Config.ErrorLog = log.New(io.Discard, "", 0)
	listener.StartTLS()
	defer listener.Close()

	store := newSetup(t)
	store.Server, store.CABundle = listener.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw})
	t.Setenv("VAULT_CLIENT_CERT", app.certificateFile)
	t.Setenv("VAULT_CLIENT_KEY", app.keyFile)
	assert.Regexp(t, "^spec.provider.vault.server: ", store.failure(), "the controller's certificate is not lent")
	store.credentials.AllowAmbient = true
	requireGreeting(t, store.open())

	store.credentials.AllowAmbient = false
	store.TLS = &v1.VaultClientTLS{CertSecretRef: store.secretWithKey("tls.crt", app.certificate), KeySecretRef: store.secretWithKey("tls.key", app.key)}
	requireGreeting(t, store.open())
}
