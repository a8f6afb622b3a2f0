package sops

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/auth"
	"filippo.io/age"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/aws/aws-sdk-go-v2/aws"

	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/workloadidentity"
	"inlay.dev/inlay/pkg/providers"
)

// The entries of a keys Secret.
const (
	ageSuffix  = ".agekey"
	pgpSuffix  = ".asc"
	vaultEntry = "sops.vault-token"
	awsEntry   = "sops.aws-kms"
	gcpEntry   = "sops.gcp-kms"
	azureEntry = "sops.azure-kv"
)

// Options says what a Keyring may do. The zero value is the strictest.
type Options struct {
	// Ambient allows, for each kind of key that the Secret has none of, what the sops program would use:
	// the process's environment, key files, agents, plugins and cloud identity.
	Ambient bool
	// VaultAddresses are the only servers that may receive a Vault token.
	VaultAddresses []VaultAddress
	// VaultAddressesName is what the user knows that list as, if not as a store's vaultAddresses.
	VaultAddressesName string
	// VaultLogins lists further servers, and how to log in at each if the Secret has no token. It is called only for a Vault key.
	VaultLogins func() (map[VaultAddress]*VaultLogin, error)
	// Namespaced says that a tenant chose the VaultAddresses.
	Namespaced bool
	// VaultEnvironment takes the client certificate, the proxy, VAULT_SKIP_VERIFY and the namespace from the VAULT_* variables,
	// for a caller whose servers are the operator's.
	VaultEnvironment bool
	// Account is the identity at each cloud that the Secret has no credentials for. It comes before Ambient.
	Account *workloadidentity.Account
	// SkipMAC accepts a file whose values were removed, or whose unencrypted ones were changed, as kustomize does.
	SkipMAC bool

	// client replaces the default one in tests.
	client *http.Client
}

// Keyring decrypts files with the keys of one Secret. It is safe for concurrent use.
type Keyring struct {
	options Options
	client  *http.Client

	age        []age.Identity
	pgp        openpgp.EntityList
	vaultToken string
	aws        aws.CredentialsProvider
	gcp        auth.TokenProvider
	azure      azcore.TokenCredential
	// account is nil without Options.Account.
	account  *workloadidentity.Identity
	sessions vaultSessions
}

// NewKeyring reads the data of a keys Secret, which is nil if there is no such Secret. It opens no connection.
func NewKeyring(secret map[string][]byte, options Options) (*Keyring, error) {
	keyring := &Keyring{options: options, client: cmp.Or(options.client, providers.HTTPClient(nil))}
	if options.Account != nil {
		keyring.account = workloadidentity.New(options.Account, keyring.client)
	}
	names := slices.Sorted(maps.Keys(secret))
	for _, name := range names {
		if err := keyring.add(name, plaintext.Decode(secret[name])); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if secret != nil && keyring.empty() {
		return nil, fmt.Errorf("no private key or credential among the entries %q: their names must be *%s, *%s, %s, %s, %s or %s",
			names, ageSuffix, pgpSuffix, vaultEntry, awsEntry, gcpEntry, azureEntry)
	}
	return keyring, nil
}

// Close gives up the logins and connections to key services.
func (k *Keyring) Close() {
	k.logOut()
	k.client.CloseIdleConnections()
}

func (k *Keyring) add(name string, text []byte) (err error) {
	defer func() {
		// The panic's value could quote the key.
		if recover() != nil {
			err = errors.New("is damaged")
		}
	}()
	switch {
	case strings.HasSuffix(name, ageSuffix):
		identities, err := parseAgeKeys(text)
		k.age = append(k.age, identities...)
		return err
	case strings.HasSuffix(name, pgpSuffix):
		entities, err := parsePGPKeys(text)
		k.pgp = append(k.pgp, entities...)
		return err
	case name == vaultEntry:
		k.vaultToken, err = parseVaultToken(text)
	case name == awsEntry:
		k.aws, err = parseAWSCredentials(text)
	case name == gcpEntry:
		k.gcp, err = parseGCPCredentials(text, k.client)
	case name == azureEntry:
		k.azure, err = parseAzureCredentials(text, k.client, k.options.Ambient)
	}
	return err
}

func (k *Keyring) empty() bool {
	return len(k.age) == 0 && len(k.pgp) == 0 && k.vaultToken == "" && k.aws == nil && k.gcp == nil && k.azure == nil
}
