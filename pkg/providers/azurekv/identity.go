package azurekv

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// TenantAnnotation names the Entra tenant on a ServiceAccount.
const TenantAnnotation = tenantAnnotation

// NewIdentity gives the login of a store with these settings, for other services of Azure. It sends no request.
func NewIdentity(ctx context.Context, settings *v1.AzureKVProvider, credentials providers.Credentials, connections storehttp.Client) (azcore.TokenCredential, error) {
	options := azcore.ClientOptions{Transport: connections, Retry: policy.RetryOptions{MaxRetries: -1}}
	return chooseLogin(ctx, login{settings: settings, credentials: credentials, options: options})
}
