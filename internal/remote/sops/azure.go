package sops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"github.com/getsops/sops/v3/azkv"
	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/remote/workloadidentity"
)

var (
	// A vault's answer says what the token is to be for, and the vault then receives it. So it must be one of Azure's.
	azureVault     = regexp.MustCompile(`^(?i)https://[a-z0-9-]+\.(vault|managedhsm)\.(azure\.net|azure\.cn|usgovcloudapi\.net)(:443)?/?$`)
	azureAuthority = regexp.MustCompile(`^https://login\.(microsoftonline\.(com|us)|chinacloudapi\.cn|partner\.microsoftonline\.cn)/?$`)
	azureKeyPath   = regexp.MustCompile(`^[\w-]+/\w*$`)
	entraErrorCode = regexp.MustCompile(`AADSTS\d+`)
)

type azureEntryFields struct {
	TenantID            string `yaml:"tenantId"`
	ClientID            string `yaml:"clientId"`
	ClientSecret        string `yaml:"clientSecret"`
	Certificate         string `yaml:"clientCertificate"`
	CertificatePassword string `yaml:"clientCertificatePassword"`
	SendChain           bool   `yaml:"clientCertificateSendChain"`
	AuthorityHost       string `yaml:"authorityHost"`

	// The names that `az ad sp create-for-rbac` prints.
	Tenant   string `yaml:"tenant"`
	AppID    string `yaml:"appId"`
	Password string `yaml:"password"`
}

func parseAzureCredentials(text []byte, client *http.Client, ambient bool) (azcore.TokenCredential, error) {
	var entry azureEntryFields
	if yaml.Unmarshal(text, &entry) != nil {
		return nil, errors.New("must be YAML or JSON with tenantId, clientId and clientSecret or clientCertificate")
	}
	authority := cmp.Or(entry.AuthorityHost, cloud.AzurePublic.ActiveDirectoryAuthorityHost)
	if !azureAuthority.MatchString(authority) {
		return nil, errors.New("authorityHost must be the login address of Azure's public, US Government or China cloud")
	}
	options := azcore.ClientOptions{Transport: client, Cloud: cloud.Configuration{ActiveDirectoryAuthorityHost: authority}}
	tenant, id, secret := cmp.Or(entry.TenantID, entry.Tenant), cmp.Or(entry.ClientID, entry.AppID), cmp.Or(entry.ClientSecret, entry.Password)

	switch {
	case id == "":
		return nil, errors.New("needs clientId")
	case secret == "" && entry.Certificate == "" && !ambient:
		return nil, errors.New("needs clientSecret or clientCertificate: clientId alone means the controller's own managed identity, which may not be used here")
	case secret == "" && entry.Certificate == "":
		return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ID: azidentity.ClientID(id)})
	case tenant == "":
		return nil, errors.New("needs tenantId")
	case secret != "":
		return azidentity.NewClientSecretCredential(tenant, id, secret, &azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	}
	chain, key, err := azidentity.ParseCertificates([]byte(entry.Certificate), []byte(entry.CertificatePassword))
	if err != nil {
		return nil, errors.New("clientCertificate must hold a certificate and its private key")
	}
	return azidentity.NewClientCertificateCredential(tenant, id, chain, key,
		&azidentity.ClientCertificateCredentialOptions{ClientOptions: options, SendCertificateChain: entry.SendChain})
}

func (k *Keyring) azureKey(key *azkv.MasterKey) masterKey {
	held := k.azure != nil || k.account != nil
	return masterKey{name: "Azure key " + key.ToString(), entry: azureEntry, held: held, remote: true,
		open: func(ctx context.Context) ([]byte, error) {
			if !azureVault.MatchString(key.VaultURL) || !azureKeyPath.MatchString(key.Name+"/"+key.Version) {
				return nil, errors.New("this is not the address of a key in Azure Key Vault")
			}
			identity, options := k.azure, azcore.ClientOptions{Transport: k.client}
			if identity == nil {
				var err error
				if identity, err = cmp.Or(k.account, workloadidentity.New(nil, k.client)).Azure(ctx); err != nil {
					return nil, err
				}
			}
			azkv.NewTokenCredential(identity).ApplyToMasterKey(key)
			azkv.NewClientOptions(&azkeys.ClientOptions{ClientOptions: options}).ApplyToMasterKey(key)
			dataKey, err := key.DecryptContext(ctx)
			return dataKey, azureCause(err)
		}}
}

// azureCause shortens the SDK's errors, which print the whole exchange.
func azureCause(err error) error {
	if refusal, refused := errors.AsType[*azcore.ResponseError](err); refused {
		return fmt.Errorf("the vault answered %d %s", refusal.StatusCode, refusal.ErrorCode)
	}
	if refusal, refused := errors.AsType[*azidentity.AuthenticationFailedError](err); refused && refusal.RawResponse != nil {
		return fmt.Errorf("the login was answered with %d %s", refusal.RawResponse.StatusCode, entraErrorCode.FindString(err.Error()))
	}
	return cmp.Or(errors.Unwrap(err), err)
}
