package azurekv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

const (
	clientAnnotation = "azure.workload.identity/client-id"
	tenantAnnotation = "azure.workload.identity/tenant-id"
	exchangeAudience = "api://AzureADTokenExchange"
	// accountTokenLifetime is the shortest that the API server grants.
	accountTokenLifetime = 10 * time.Minute
)

func (l login) workloadIdentity(ctx context.Context) (azcore.TokenCredential, error) {
	selector := l.settings.ServiceAccountRef
	if selector == nil {
		return l.podIdentity()
	}
	account, err := l.credentials.Object(ctx, selector.Reference())
	if err != nil {
		return nil, fmt.Errorf("serviceAccountRef: %w", err)
	}
	tenant, client, err := l.storedIDs(ctx)
	if err != nil {
		return nil, err
	}
	if tenant = cmp.Or(tenant, l.settings.TenantID, account.Annotations[tenantAnnotation]); tenant == "" {
		if tenant, err = l.podTenant(); err != nil {
			return nil, fmt.Errorf("tenantId: is not set, nor is the annotation %s of %s, and %w", tenantAnnotation, account.Reference, err)
		}
	}
	if client = cmp.Or(client, account.Annotations[clientAnnotation]); client == "" {
		return nil, fmt.Errorf("authSecretRef.clientId: is not set, nor is the annotation %s of %s", clientAnnotation, account.Reference)
	}
	audience := exchangeAudience
	if custom := l.settings.CustomCloudConfig; custom != nil {
		audience = cmp.Or(custom.Audience, audience)
	}
	issue := func(ctx context.Context) (string, error) {
		return l.credentials.Token(ctx, *selector, accountTokenLifetime, audience)
	}
	return made(azidentity.NewClientAssertionCredential(tenant, client, issue,
		&azidentity.ClientAssertionCredentialOptions{ClientOptions: l.options, DisableInstanceDiscovery: true}))
}

func (l login) podTenant() (string, error) {
	if err := l.credentials.Ambient(); err != nil {
		return "", err
	}
	if tenant := os.Getenv("AZURE_TENANT_ID"); tenant != "" {
		return tenant, nil
	}
	return "", errors.New("the controller has no AZURE_TENANT_ID")
}

// podIdentity uses what Azure's webhook gives the controller's pod.
func (l login) podIdentity() (azcore.TokenCredential, error) {
	if err := l.credentials.Ambient(); err != nil {
		return nil, fmt.Errorf("serviceAccountRef: is not set, and %w", err)
	}
	credential, err := azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{ClientOptions: l.options, DisableInstanceDiscovery: true})
	if err != nil {
		return nil, errors.New("serviceAccountRef: is not set, and the controller lacks AZURE_CLIENT_ID, AZURE_TENANT_ID or AZURE_FEDERATED_TOKEN_FILE: " +
			"label its pod azure.workload.identity/use")
	}
	return credential, nil
}
