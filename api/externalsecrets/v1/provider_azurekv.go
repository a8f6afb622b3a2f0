package v1

// AzureAuthType is a way to log in to Microsoft Entra ID.
// +kubebuilder:validation:Enum=ServicePrincipal;ManagedIdentity;WorkloadIdentity
type AzureAuthType string

const (
	// AzureServicePrincipal logs in with a client secret or certificate.
	AzureServicePrincipal AzureAuthType = "ServicePrincipal"
	// AzureManagedIdentity uses an identity of the controller's machine.
	AzureManagedIdentity AzureAuthType = "ManagedIdentity"
	// AzureWorkloadIdentity logs in with a ServiceAccount token.
	AzureWorkloadIdentity AzureAuthType = "WorkloadIdentity"
)

// AzureEnvironment is one of Azure's clouds.
// +kubebuilder:validation:Enum=PublicCloud;USGovernmentCloud;ChinaCloud;GermanCloud;AzureStackCloud
type AzureEnvironment string

const (
	// AzurePublicCloud is the global cloud.
	AzurePublicCloud AzureEnvironment = "PublicCloud"
	// AzureUSGovernmentCloud is Azure Government.
	AzureUSGovernmentCloud AzureEnvironment = "USGovernmentCloud"
	// AzureChinaCloud is the cloud that 21Vianet operates.
	AzureChinaCloud AzureEnvironment = "ChinaCloud"
	// AzureGermanCloud is Microsoft Cloud Deutschland.
	AzureGermanCloud AzureEnvironment = "GermanCloud"
	// AzureStackCloud is a private cloud, which customCloudConfig describes.
	AzureStackCloud AzureEnvironment = "AzureStackCloud"
)

// AzureKVProvider reads from an Azure Key Vault.
type AzureKVProvider struct {
	// The vault's URL, such as `https://payments.vault.azure.net`.
	VaultURL string `json:"vaultUrl"`
	// How to log in: `ServicePrincipal` (the default), `WorkloadIdentity`, or `ManagedIdentity` where the controller's own identity is allowed.
	AuthType AzureAuthType `json:"authType,omitempty"`
	// The Entra tenant to log in to.
	TenantID string `json:"tenantId,omitempty"`
	// Secrets that hold the IDs and the credential.
	AuthSecretRef *AzureKVAuth `json:"authSecretRef,omitempty"`
	// The ServiceAccount of `WorkloadIdentity`. By default, the controller's own, where its own identity is allowed.
	ServiceAccountRef *ServiceAccountSelector `json:"serviceAccountRef,omitempty"`
	// The client ID of the `ManagedIdentity`, for a machine that has several.
	IdentityID string `json:"identityId,omitempty"`

	// The cloud: `PublicCloud` (the default), `USGovernmentCloud`, `ChinaCloud`, `GermanCloud`, or `AzureStackCloud` with `customCloudConfig`.
	EnvironmentType AzureEnvironment `json:"environmentType,omitempty"`
	// Addresses that replace those of `environmentType`.
	CustomCloudConfig *AzureCustomCloud `json:"customCloudConfig,omitempty"`
	// Leaves the `attribute.*` times out of metadata, and sorts the members of a key. Azure's current SDK is used either way.
	UseAzureSDK bool `json:"useAzureSDK,omitempty"`
}

// AzureKVAuth names the Secrets of a login.
type AzureKVAuth struct {
	// The client ID of the application or identity.
	ClientID *SecretKeySelector `json:"clientId,omitempty"`
	// The tenant's ID. It wins over the store's `tenantId` only for `WorkloadIdentity`.
	TenantID *SecretKeySelector `json:"tenantId,omitempty"`
	// The client secret of a `ServicePrincipal`.
	ClientSecret *SecretKeySelector `json:"clientSecret,omitempty"`
	// The certificate and private key of a `ServicePrincipal`, as PEM or PKCS #12 with no password.
	ClientCertificate *SecretKeySelector `json:"clientCertificate,omitempty"`
}

// AzureCustomCloud holds the addresses of a cloud.
type AzureCustomCloud struct {
	// The URL at which to log in.
	ActiveDirectoryEndpoint string `json:"activeDirectoryEndpoint"`
	// The URL of the Key Vault service. It is kept, and has no effect: the vault names the resource that its tokens are for.
	KeyVaultEndpoint string `json:"keyVaultEndpoint,omitempty"`
	// The domain of the cloud's vaults. It is kept, and has no effect: `vaultUrl` is the whole address.
	KeyVaultDNSSuffix string `json:"keyVaultDNSSuffix,omitempty"`
	// The URL of the Resource Manager. It is kept, and has no effect on reading.
	ResourceManagerEndpoint string `json:"resourceManagerEndpoint,omitempty"`
	// The audience of the ServiceAccount token of `WorkloadIdentity`. By default, `api://AzureADTokenExchange`.
	Audience string `json:"audience,omitempty"`
}
