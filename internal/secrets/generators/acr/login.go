package acr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers/azurekv"
)

// cloud has the domain of a cloud's registries, and the scope of the Entra token that they take.
type cloud struct{ domain, scope string }

var (
	clouds = map[v1.AzureEnvironment]cloud{
		v1.AzurePublicCloud:       {".azurecr.io", "https://management.azure.com/.default"},
		v1.AzureUSGovernmentCloud: {".azurecr.us", "https://management.usgovcloudapi.net/.default"},
		v1.AzureChinaCloud:        {".azurecr.cn", "https://management.chinacloudapi.cn/.default"},
		v1.AzureGermanCloud:       {".azurecr.de", "https://management.microsoftazure.de/.default"},
	}
	hostAndPort = regexp.MustCompile(`^[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*(:\d+)?$`)

	// fieldNames turn the fields of an azurekv store into the generator's.
	fieldNames = []string{
		"spec.provider.azurekv", "auth",
		"authSecretRef.clientId: is not set, nor is the annotation", "auth.workloadIdentity.serviceAccountRef: needs the annotation",
		"authSecretRef", "auth.servicePrincipal.secretRef",
		"authType: is ManagedIdentity", "auth.managedIdentity: is set",
		"authType", "auth",
		"serviceAccountRef", "auth.workloadIdentity.serviceAccountRef",
	}
)

// storeSettings are those of a store that logs in the same way. Their AuthType is empty if the generator names no method.
func storeSettings(spec *v1alpha1.ACRAccessTokenSpec) *v1.AzureKVProvider {
	settings := &v1.AzureKVProvider{TenantID: spec.TenantID, EnvironmentType: cmp.Or(spec.EnvironmentType, v1.AzurePublicCloud)}
	switch auth := spec.Auth; {
	case auth.ServicePrincipal != nil:
		refs := &auth.ServicePrincipal.SecretRef
		settings.AuthType, settings.AuthSecretRef = v1.AzureServicePrincipal, &v1.AzureKVAuth{ClientID: &refs.ClientID, ClientSecret: &refs.ClientSecret}
	case auth.ManagedIdentity != nil:
		settings.AuthType, settings.IdentityID = v1.AzureManagedIdentity, auth.ManagedIdentity.IdentityID
	case auth.WorkloadIdentity != nil:
		settings.AuthType, settings.ServiceAccountRef = v1.AzureWorkloadIdentity, auth.WorkloadIdentity.ServiceAccountRef
	}
	return settings
}

// session is an identity that may be shown to a registry.
type session struct {
	spec        *v1alpha1.ACRAccessTokenSpec
	cloud       cloud
	identity    azcore.TokenCredential
	connections storehttp.Client
}

// open sends no request.
func open(ctx context.Context, spec *v1alpha1.ACRAccessTokenSpec, caller generators.Caller) (s session, err error) {
	settings := storeSettings(spec)
	s = session{spec: spec, cloud: clouds[settings.EnvironmentType]}
	isControllers := settings.AuthSecretRef == nil && settings.ServiceAccountRef == nil
	switch {
	case settings.AuthType == "":
		return s, errors.New("auth: needs servicePrincipal, managedIdentity or workloadIdentity")
	case s.cloud == cloud{}:
		return s, fmt.Errorf("environmentType: %q has no container registries that Inlay knows", settings.EnvironmentType)
	case !hostAndPort.MatchString(spec.Registry):
		return s, errors.New("registry: must be a host such as shop.azurecr.io, with no scheme or path")
	case isControllers && !strings.HasSuffix(strings.ToLower(spec.Registry), s.cloud.domain):
		// The host gets a token with all of the identity's rights in Resource Manager.
		return s, fmt.Errorf("registry: must end in %s, since it gets a token of the controller's own identity", s.cloud.domain)
	}
	if ref := settings.ServiceAccountRef; ref != nil {
		// tenantId is the registry's, and the ServiceAccount's may be another. The login reports one that cannot be read.
		if account, _ := caller.Credentials.Object(ctx, ref.Reference()); account.Annotations[azurekv.TenantAnnotation] != "" {
			settings.TenantID = ""
		}
	}
	if s.connections, err = storehttp.New(caller.HTTPOptions()); err != nil {
		return s, err
	}
	s.identity, err = azurekv.NewIdentity(ctx, settings, caller.Credentials, s.connections)
	return s, generators.RenameFields(err, fieldNames...)
}
