package azurekv

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv/cloudtest"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const needsFlag = "--allow-ambient-credentials"

func TestClientSecret(t *testing.T) {
	s := newSetup(t)
	login := s.greet(s.open())
	assert.Equal(t, "https://login.microsoftonline.com/team.example", login.Get("authority"), "the store's tenant, not the challenge's")
	assert.Equal(t, []string{"app", "password"}, []string{login.Get("client_id"), login.Get("client_secret")})
	assert.Contains(t, login.Get("scope"), "https://vault.azure.net/.default")

	s = newSetup(t)
	s.AuthSecretRef.ClientSecret = s.secret(providertest.Planted)
	require.ErrorContains(t, s.failure(), "logging in: the answer was 401 AADSTS7000215")
}

func TestAGarbledLoginIsNotQuoted(t *testing.T) {
	s := newSetup(t)
	// The challenge and the discovery come first.
	s.faults.Plan(providertest.Garbled, 2, -1)
	require.ErrorContains(t, s.failure(), "logging in")
}

func TestTokensAreKeptUntilNearTheirEnd(t *testing.T) {
	for lifetime, want := range map[int]int{3600: 1, -1: 2} {
		s := newSetup(t)
		s.azure.lifetime = lifetime
		client := s.open()
		s.greet(client)
		s.greet(client)
		assert.Len(t, s.azure.logins, want, "tokens of %d s", lifetime)
	}
}

func TestClientCertificate(t *testing.T) {
	key, template := cloudtest.Key(), &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	require.NoError(t, err)
	file := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))

	s := newSetup(t)
	s.AuthSecretRef.ClientCertificate = s.secret("text")
	require.ErrorContains(t, s.refusal(), "either clientSecret or clientCertificate")
	s.AuthSecretRef.ClientSecret = nil
	require.ErrorContains(t, s.refusal(), "must hold a certificate")
	s.AuthSecretRef.ClientCertificate = s.secret("\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"))
	assert.Len(t, strings.Split(s.greet(s.open()).Get("client_assertion"), "."), 3)
}

func TestClouds(t *testing.T) {
	s := newSetup(t)
	s.EnvironmentType = v1.AzureUSGovernmentCloud
	assert.Equal(t, "https://login.microsoftonline.us/team.example", s.greet(s.open()).Get("authority"))

	s = newSetup(t)
	s.EnvironmentType = v1.AzureStackCloud
	require.ErrorContains(t, s.refusal(), "needs customCloudConfig")
	s.CustomCloudConfig = &v1.AzureCustomCloud{ActiveDirectoryEndpoint: "https://login.stack.example/"}
	assert.Equal(t, "https://login.stack.example/team.example", s.greet(s.open()).Get("authority"))
}

func TestWorkloadIdentityOfAServiceAccount(t *testing.T) {
	t.Setenv("AZURE_TENANT_ID", "controller")
	s := newSetup(t)
	s.AuthType, s.AuthSecretRef, s.TenantID = v1.AzureWorkloadIdentity, nil, ""
	s.ServiceAccountRef = &v1.ServiceAccountSelector{Name: "app", Namespace: providertest.Namespace, Audiences: []string{"own"}}
	annotations := map[string]string{clientAnnotation: "annotated"}
	s.credentials.Objects = []providers.Object{{Reference: s.ServiceAccountRef.Reference(), Annotations: annotations}}
	s.credentials.IssueToken = func(_ v1.ObjectReference, _ time.Duration, audiences []string) (string, error) {
		return strings.Join(audiences, " "), nil
	}
	require.ErrorContains(t, s.refusal(), needsFlag, "the controller's environment is not the store's")

	annotations[tenantAnnotation] = "theirs"
	login := s.greet(s.open())
	assert.Equal(t, "https://login.microsoftonline.com/theirs", login.Get("authority"))
	assert.Equal(t, []string{"annotated", "own api://AzureADTokenExchange"}, []string{login.Get("client_id"), login.Get("client_assertion")})
}

func TestWorkloadIdentityOfThePod(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte("mounted"), 0o600))
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", file)
	t.Setenv("AZURE_TENANT_ID", "controller")
	t.Setenv("AZURE_CLIENT_ID", "pod")
	s := newSetup(t)
	s.AuthType = v1.AzureWorkloadIdentity
	require.ErrorContains(t, s.refusal(), needsFlag)
	s.credentials.AllowAmbient = true
	assert.Equal(t, "mounted", s.greet(s.open()).Get("client_assertion"))
}

func TestManagedIdentity(t *testing.T) {
	s := newSetup(t)
	// With these, the SDK asks the test's server and not the metadata address.
	t.Setenv("IDENTITY_ENDPOINT", "http://"+s.address+"/msi")
	t.Setenv("IDENTITY_HEADER", "header")
	// The SDK's cache of these tokens is the whole process's.
	s.AuthType, s.IdentityID = v1.AzureManagedIdentity, rand.Text()
	require.ErrorContains(t, s.refusal(), needsFlag)
	s.credentials.AllowAmbient = true
	assert.Equal(t, s.IdentityID, s.greet(s.open()).Get("client_id"))
}
