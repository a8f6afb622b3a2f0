package sops

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/sopstest"
)

func TestBadEntriesAreRefusedWithoutQuotingThem(t *testing.T) {
	const material = "KEYMATERIAL"
	for _, test := range []struct{ reason, name, text, want string }{
		{"an unknown name", "keys.txt", material, `among the entries ["keys.txt"]: their names must be *.agekey`},
		{"a cut age key", "a.agekey", "# comment\nAGE-SECRET-KEY-1" + material, "a.agekey: line 2 is not an age private key"},
		{"the wrong half", "a.agekey", sopstest.NewAgeKey(t).Recipient, "line 1 is a public key"},
		{"a plugin is a program", "a.agekey", "AGE-PLUGIN-YUBIKEY-1" + material, "may not start a program"},
		{"a passphrase would be asked for", "a.agekey", "-----BEGIN AGE ENCRYPTED FILE-----\n" + material, "it has a passphrase"},
		{"only comments", "a.agekey", "# " + material, "holds no age private key"},
		{"no armor", "a.asc", material, "gpg --export-secret-keys --armor"},
		{"a cut PGP key", "a.asc", "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n" + material + "\n-----END PGP PRIVATE KEY BLOCK-----", "damaged"},
		{"an empty token would fall back on the environment", vaultEntry, "\n", "must hold a token"},
		{"a token goes into a header", vaultEntry, material + "\nX-Other: 1", "must hold a token"},
		{"half of the AWS credentials", awsEntry, "aws_secret_access_key: " + material, "aws_access_key_id"},
		{"the parser would quote the text", awsEntry, material, "must be YAML or JSON"},
		{"the parser would quote the text", gcpEntry, material, "in JSON"},
		{"it can read a file", gcpEntry, `{"type": "external_account", "credential_source": {"file": "token"}}`, "type must be service_account or authorized_user"},
		{"it can name a URL", gcpEntry, `{"type": "impersonated_service_account"}`, "type must be"},
		{"another domain", gcpEntry, `{"type": "service_account", "universe_domain": "example.com"}`, "universe_domain"},
		{"no key", gcpEntry, `{"type": "service_account"}`, "needs client_email and private_key"},
		{"the parser would quote the text", azureEntry, material, "must be YAML or JSON"},
		{"a managed identity is the controller's", azureEntry, "clientId: id", "the controller's own managed identity"},
		{"another login host", azureEntry, "{tenantId: t, clientId: c, clientSecret: " + material + ", authorityHost: 'https://login.microsoftonline.com.example.com'}", "authorityHost"},
		{"no tenant", azureEntry, "{clientId: c, clientSecret: " + material + "}", "needs tenantId"},
		{"no certificate", azureEntry, "{tenantId: t, clientId: c, clientCertificate: " + material + "}", "must hold a certificate"},
	} {
		_, err := entries{test.name: test.text}.keyring(Options{})
		require.ErrorContains(t, err, test.want, test.reason)
		assert.NotContains(t, err.Error(), material, test.reason)
	}
}
