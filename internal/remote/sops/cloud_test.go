package sops

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/sopstest"
)

const (
	awsKeyARN   = "arn:aws:kms:eu-west-1:111122223333:key/one"
	gcpKeyName  = "projects/team/locations/global/keyRings/sops/cryptoKeys/one"
	azureKeyURL = "https://" + azureVaultHost + "/keys/one/0a1b"

	awsCredentials   = "aws_access_key_id: " + cloudSecret + "\naws_secret_access_key: secret\n"
	azureCredentials = "tenantId: tenant\nclientId: id\nclientSecret: " + cloudSecret + "\n"
)

func (c *clouds) encrypt(t *testing.T, arguments ...string) string {
	t.Helper()
	defer c.called()
	return sopstest.Encrypt(t, c.environment, "a.yaml", plainYAML, arguments...)
}

func (c *clouds) gcpCredentials(email string) string {
	return fmt.Sprintf(`{"type": "service_account", "client_email": %q, "private_key": %q, "token_uri": "https://other.example.com/token"}`, email, c.key)
}

// ambient allows the process's identity, which is the one that encrypted the files.
// Go reads the proxy and the roots only once, so SDKs that take no client get a plain address on loopback.
func (c *clouds) ambient(t *testing.T) Options {
	t.Helper()
	plain := httptest.NewServer(c)
	t.Cleanup(plain.Close)
	setEnvironment(t, append(c.credentials, "AWS_ENDPOINT_URL="+plain.URL, "SOPS_GCP_KMS_ENDPOINT="+plain.URL))
	return Options{Ambient: true, client: c.options.client}
}

func TestAWSKMS(t *testing.T) {
	cloud := startClouds(t)
	keys := entries{awsEntry: awsCredentials}
	file := cloud.encrypt(t, "--kms", awsKeyARN, "--encryption-context", "app:shop")

	keys.opens(t, cloud.options, file)
	assert.Equal(t, []string{awsKMSHost}, cloud.called())
	keys.opens(t, cloud.options, cloud.encrypt(t, "--kms", awsKeyARN+"+arn:aws:iam::111122223333:role/reader"))
	assert.Equal(t, []string{awsKMSHost, awsSTSHost}, cloud.called(), "the file's role is assumed with the Secret's credentials")
	keys.refuses(t, cloud.options, strings.Replace(file, "app: shop", "app: other", 1), "AWS answered InvalidCiphertextException")

	withProfile := strings.Replace(file, `aws_profile: ""`, "aws_profile: admin", 1)
	require.NotEqual(t, file, withProfile)
	keys.opens(t, cloud.options, withProfile, "a profile is the process's")

	ambient := cloud.ambient(t)
	entries(nil).opens(t, ambient, file)
	message := entries{awsEntry: "{aws_access_key_id: old, aws_secret_access_key: s, aws_session_token: SESSION}"}.
		refuses(t, ambient, file, awsKeyARN+": AWS answered UnrecognizedClientException")
	assert.NotContains(t, message, "SESSION")

	cloud.called()
	keys.opens(t, cloud.options, file)
	assert.Empty(t, cloud.called(), "an endpoint in the environment serves the Secret's credentials too")

	private := httptest.NewTLSServer(cloud)
	defer private.Close()
	t.Setenv("AWS_ENDPOINT_URL_KMS", private.URL)
	t.Setenv("AWS_CA_BUNDLE", sopstest.WriteFile(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw}))))
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
	keys.opens(t, Options{}, file, "as does one service's, and its CA")

	otherKeys(t).refuses(t, cloud.options, file, "the keys Secret has no sops.aws-kms")
	keys.refuses(t, cloud.options, strings.Replace(file, "eu-west-1", "example.com/", 1), "not the ARN of a KMS key")
	assert.Empty(t, cloud.called())
}

func TestGCPKMS(t *testing.T) {
	cloud := startClouds(t)
	keys := entries{gcpEntry: cloud.gcpCredentials(cloudSecret)}
	file := cloud.encrypt(t, "--gcp-kms", gcpKeyName)

	keys.opens(t, cloud.options, file)
	assert.Equal(t, []string{gcpKMSHost, gcpLoginHost}, cloud.called(), "the entry's token_uri is not used")
	entries{gcpEntry: `{"type": "authorized_user", "client_id": "id", "client_secret": "` + cloudSecret + `", "refresh_token": "r"}`}.opens(t, cloud.options, file)
	keys.refuses(t, cloud.options, strings.Replace(file, "cryptoKeys/one", "cryptoKeys/two", 1), "GCP answered 400: Decryption failed.")

	ambient := cloud.ambient(t)
	entries(nil).opens(t, ambient, file)
	entries{gcpEntry: cloud.gcpCredentials("deleted")}.refuses(t, ambient, file, "invalid_client")

	cloud.called()
	keys.opens(t, cloud.options, file)
	assert.NotContains(t, cloud.called(), gcpKMSHost, "an endpoint in the environment serves the Secret's credentials too")
	otherKeys(t).refuses(t, cloud.options, file, "the keys Secret has no sops.gcp-kms")
	keys.refuses(t, cloud.options, strings.Replace(file, "cryptoKeys/one", "cryptoKeys/one:destroy?", 1), "not the resource ID of a KMS key")
	assert.Empty(t, cloud.called())
}

func TestAzureKeyVault(t *testing.T) {
	cloud := startClouds(t)
	keys := entries{azureEntry: azureCredentials}
	file := cloud.encrypt(t, "--azure-kv", azureKeyURL)

	for form, text := range map[string]string{
		"secret":           azureCredentials,
		"the output of az": `{"appId": "id", "displayName": "sops", "password": "` + cloudSecret + `", "tenant": "tenant"}`,
		"certificate":      fmt.Sprintf("{tenantId: tenant, clientId: %s, clientCertificate: %q}", cloudSecret, cloud.certificate+cloud.key),
	} {
		entries{azureEntry: text}.opens(t, cloud.options, file, form)
		assert.Equal(t, []string{azureLoginHost, azureVaultHost}, cloud.called(), form)
	}
	keys.refuses(t, cloud.options, strings.Replace(file, "name: one", "name: two", 1), "the vault answered 404 KeyNotFound")

	ambient := cloud.ambient(t)
	entries(nil).opens(t, ambient, file)
	entries{azureEntry: "{tenantId: tenant, clientId: id, clientSecret: old}"}.refuses(t, ambient, file, "the login was answered with 401 AADSTS7000215")

	cloud.called()
	otherKeys(t).refuses(t, cloud.options, file, "the keys Secret has no sops.azure-kv")
	for _, edited := range []string{
		strings.Replace(file, azureVaultHost, azureVaultHost+".example.com", 1),
		strings.Replace(file, azureVaultHost, "example.com/"+azureVaultHost, 1),
		strings.Replace(file, "name: one", "name: ..", 1),
	} {
		keys.refuses(t, cloud.options, edited, "not the address of a key in Azure Key Vault")
		entries(nil).refuses(t, ambient, edited, "not the address of a key in Azure Key Vault")
	}
	assert.Empty(t, cloud.called())
}

func TestALocalKeyIsTriedFirst(t *testing.T) {
	cloud, key := startClouds(t), sopstest.NewAgeKey(t)
	file := cloud.encrypt(t, "--kms", awsKeyARN, "--age", key.Recipient)

	entries{awsEntry: awsCredentials, "a.agekey": key.File}.opens(t, cloud.options, file)
	assert.Empty(t, cloud.called())
	entries{awsEntry: awsCredentials, "a.agekey": sopstest.NewAgeKey(t).File}.opens(t, cloud.options, file, "the next key serves")
}

func TestADeadlineEndsEveryCall(t *testing.T) {
	cloud := startClouds(t)
	const transit = "sops: {lastmodified: '2026-01-01T00:00:00Z', hc_vault: [{created_at: '2026-01-01T00:00:00Z', " +
		"vault_address: 'https://" + azureVaultHost + "', engine_path: transit, key_name: one}]}"
	files := []string{cloud.encrypt(t, "--kms", awsKeyARN), cloud.encrypt(t, "--gcp-kms", gcpKeyName), cloud.encrypt(t, "--azure-kv", azureKeyURL), transit}
	options := allowing(t, false, "https://"+azureVaultHost)
	options.client = cloud.options.client
	keyring, err := entries{awsEntry: awsCredentials, gcpEntry: cloud.gcpCredentials(cloudSecret), azureEntry: azureCredentials, vaultEntry: "token"}.keyring(options)
	require.NoError(t, err)
	defer keyring.Close()

	// The server now never answers and the client has no timeout, so only the context can end a call.
	cloud.stall()
	for _, file := range files {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, err := keyring.Decrypt(ctx, []byte(file), YAML)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
}
