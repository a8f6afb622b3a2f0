// Package azurekv reads and writes secrets, certificates and keys in Azure Key Vault.
package azurekv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azcertificates"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `azurekv` provider.
var Provider = providers.Provider{Name: "azurekv", Open: open, Writes: true}

const settingsPath = "spec.provider.azurekv"

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.AzureKV
	connections, err := storehttp.New(config.HTTPOptions())
	if err != nil {
		return nil, err
	}
	// The SDK's own retries would come on top of the store's.
	options := azcore.ClientOptions{Transport: connections, Retry: policy.RetryOptions{MaxRetries: -1}}
	credential, err := chooseLogin(ctx, login{settings: settings, credentials: config.Credentials, options: options})
	if err != nil {
		return nil, fmt.Errorf("%s.%w", settingsPath, err)
	}
	vault, err := url.Parse(settings.VaultURL)
	if err != nil || vault.Scheme != "https" || vault.Hostname() == "" || vault.User != nil || strings.Trim(vault.Path, "/")+vault.RawQuery+vault.Fragment != "" {
		return nil, errors.New(settingsPath + ".vaultUrl: must be a URL such as https://payments.vault.azure.net, with no path")
	}
	host := hostOf(vault)
	options.PerCallPolicies = []policy.Policy{withinVault{host}}

	s := &store{host: host, useAzureSDK: settings.UseAzureSDK, connections: connections.Client}
	var secretsErr, certificatesErr, keysErr error
	s.secrets, secretsErr = azsecrets.NewClient("https://"+host, credential, &azsecrets.ClientOptions{ClientOptions: options})
	s.certificates, certificatesErr = azcertificates.NewClient("https://"+host, credential, &azcertificates.ClientOptions{ClientOptions: options})
	s.keys, keysErr = azkeys.NewClient("https://"+host, credential, &azkeys.ClientOptions{ClientOptions: options})
	if err := errors.Join(secretsErr, certificatesErr, keysErr); err != nil {
		return nil, fmt.Errorf("%s: %w", settingsPath, err)
	}
	return s, nil
}

// hostOf drops the default port. The vault's links spell it out, and with it the SDK would reject the vault's challenge.
func hostOf(address *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(address.Host), ":443")
}

// withinVault keeps the token from following the link to a next page to another host.
type withinVault struct{ host string }

func (w withinVault) Do(request *policy.Request) (response *http.Response, err error) {
	raw := request.Raw()
	if raw.URL.Scheme != "https" || hostOf(raw.URL) != w.host {
		return nil, exchangeError{errors.New("the vault links to another host, where its credentials may not go")}
	}
	raw.URL.Host, raw.Host = w.host, w.host
	defer func() {
		// The SDK panics on a challenge that names no tenant.
		if recover() != nil {
			response, err = nil, errUnreadable
		}
	}()
	if response, err = request.Next(); err != nil {
		return nil, exchangeError{err}
	}
	return response, nil
}
