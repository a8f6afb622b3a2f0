package azurekv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

var authorities = map[v1.AzureEnvironment]string{
	v1.AzurePublicCloud:       cloud.AzurePublic.ActiveDirectoryAuthorityHost,
	v1.AzureUSGovernmentCloud: cloud.AzureGovernment.ActiveDirectoryAuthorityHost,
	v1.AzureChinaCloud:        cloud.AzureChina.ActiveDirectoryAuthorityHost,
	v1.AzureGermanCloud:       "https://login.microsoftonline.de/",
}

// login makes the credential of a store. Its errors start with the name of a field.
//
// All its credentials go without instance discovery, which would ask the public cloud about every other one.
type login struct {
	settings    *v1.AzureKVProvider
	credentials providers.Credentials
	options     azcore.ClientOptions
}

// chooseLogin sends no request.
func chooseLogin(ctx context.Context, l login) (azcore.TokenCredential, error) {
	authority, err := l.authority()
	if err != nil {
		return nil, err
	}
	l.options.Cloud.ActiveDirectoryAuthorityHost = authority
	if l.settings.AuthType != v1.AzureManagedIdentity {
		l.options.PerCallPolicies = []policy.Policy{onlyTLS{}}
	}

	var credential azcore.TokenCredential
	switch l.settings.AuthType {
	case "", v1.AzureServicePrincipal:
		credential, err = l.servicePrincipal(ctx)
	case v1.AzureWorkloadIdentity:
		credential, err = l.workloadIdentity(ctx)
	case v1.AzureManagedIdentity:
		credential, err = l.managedIdentity()
	default:
		err = fmt.Errorf("authType: %q is not ServicePrincipal, WorkloadIdentity or ManagedIdentity", l.settings.AuthType)
	}
	return ownTenant{credential}, err
}

func (l login) authority() (string, error) {
	if custom := l.settings.CustomCloudConfig; custom != nil {
		if address, err := url.Parse(custom.ActiveDirectoryEndpoint); err != nil || address.Scheme != "https" || address.Host == "" {
			return "", errors.New("customCloudConfig.activeDirectoryEndpoint: must be an https URL")
		}
		return custom.ActiveDirectoryEndpoint, nil
	}
	authority, known := authorities[cmp.Or(l.settings.EnvironmentType, v1.AzurePublicCloud)]
	if !known {
		return "", fmt.Errorf("environmentType: %q needs customCloudConfig", l.settings.EnvironmentType)
	}
	return authority, nil
}

func (l login) servicePrincipal(ctx context.Context) (azcore.TokenCredential, error) {
	refs := l.settings.AuthSecretRef
	if refs == nil || refs.ClientID == nil || (refs.ClientSecret == nil) == (refs.ClientCertificate == nil) {
		return nil, errors.New("authSecretRef: needs clientId, and either clientSecret or clientCertificate")
	}
	tenant, client, err := l.storedIDs(ctx)
	if err != nil {
		return nil, err
	}
	if tenant = cmp.Or(l.settings.TenantID, tenant); tenant == "" {
		return nil, errors.New("tenantId: is required")
	}
	if refs.ClientSecret != nil {
		secret, err := l.line(ctx, "clientSecret", refs.ClientSecret)
		if err != nil {
			return nil, err
		}
		return made(azidentity.NewClientSecretCredential(tenant, client, secret,
			&azidentity.ClientSecretCredentialOptions{ClientOptions: l.options, DisableInstanceDiscovery: true}))
	}
	file, err := providers.SecretValue(ctx, l.credentials, *refs.ClientCertificate)
	if err != nil {
		return nil, fmt.Errorf("authSecretRef.clientCertificate: %w", err)
	}
	chain, key, err := azidentity.ParseCertificates(plaintext.Decode([]byte(file)), nil)
	if err != nil {
		return nil, errors.New("authSecretRef.clientCertificate: must hold a certificate and its RSA key, as PEM or PKCS #12, with no password")
	}
	return made(azidentity.NewClientCertificateCredential(tenant, client, chain, key,
		&azidentity.ClientCertificateCredentialOptions{ClientOptions: l.options, DisableInstanceDiscovery: true, SendCertificateChain: true}))
}

func (l login) managedIdentity() (azcore.TokenCredential, error) {
	if err := l.credentials.Ambient(); err != nil {
		return nil, fmt.Errorf("authType: is ManagedIdentity, and %w", err)
	}
	// The machine's identity is at a link-local address, which a namespaced store's own client does not reach.
	machine, err := storehttp.New(storehttp.Options{})
	if err != nil {
		return nil, err
	}
	l.options.Transport = machine
	options := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: l.options}
	if id := l.settings.IdentityID; strings.Contains(id, "/") {
		options.ID = azidentity.ResourceID(id)
	} else if id != "" {
		options.ID = azidentity.ClientID(id)
	}
	return made(azidentity.NewManagedIdentityCredential(options))
}

// storedIDs reads those of the two IDs that authSecretRef names.
func (l login) storedIDs(ctx context.Context) (tenant, client string, err error) {
	refs := cmp.Or(l.settings.AuthSecretRef, &v1.AzureKVAuth{})
	tenant, tenantErr := l.line(ctx, "tenantId", refs.TenantID)
	client, err = l.line(ctx, "clientId", refs.ClientID)
	return tenant, client, cmp.Or(err, tenantErr)
}

// line reads a value of which white space is never a part, so the line break that `echo` adds does no harm.
func (l login) line(ctx context.Context, field string, selector *v1.SecretKeySelector) (string, error) {
	if selector == nil {
		return "", nil
	}
	value, err := providers.SecretValue(ctx, l.credentials, *selector)
	if value = strings.TrimSpace(plaintext.Decode(value)); err == nil && value == "" {
		err = fmt.Errorf("the key %q of %s is empty", selector.Key, selector.Reference())
	}
	if err != nil {
		return "", fmt.Errorf("authSecretRef.%s: %w", field, err)
	}
	return value, nil
}

// made gives the error of one of the SDK's constructors a field.
func made(credential azcore.TokenCredential, err error) (azcore.TokenCredential, error) {
	if err != nil {
		return nil, fmt.Errorf("authType: %w", err)
	}
	return credential, nil
}

// ownTenant logs in to the store's tenant. The vault names one too, but by its ID where the store may use its domain.
type ownTenant struct{ azcore.TokenCredential }

func (c ownTenant) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	options.TenantID = ""
	token, err := c.TokenCredential.GetToken(ctx, options)
	if err != nil {
		return azcore.AccessToken{}, loginCause(err)
	}
	return token, nil
}

// onlyTLS keeps a custom authority, which names its own token endpoint, from naming a metadata address.
type onlyTLS struct{}

func (onlyTLS) Do(request *policy.Request) (*http.Response, error) {
	if request.Raw().URL.Scheme != "https" {
		return nil, errors.New("the authority's token endpoint is not an https URL")
	}
	return request.Next()
}
