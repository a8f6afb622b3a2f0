package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// ACRAccessToken gets a login to an Azure Container Registry, under the keys `username` and `password`.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type ACRAccessToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The registry, and how to log in for it.
	Spec ACRAccessTokenSpec `json:"spec,omitempty"`
}

// ACRAccessTokenList is a list of ACRAccessTokens.
// +kubebuilder:object:root=true
type ACRAccessTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ACRAccessToken `json:"items"`
}

// Definition implements Generator.
func (g *ACRAccessToken) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: ACRAccessTokenKind, Generator: GeneratorSpec{ACRAccessTokenSpec: &g.Spec}}
}

// ACRAccessTokenSpec names a registry and an identity.
type ACRAccessTokenSpec struct {
	// The registry's host, such as `shop.azurecr.io`. With the controller's own identity it must be in the cloud's domain for registries.
	Registry string `json:"registry"`
	// The Entra tenant. A `servicePrincipal` needs it.
	TenantID string `json:"tenantId,omitempty"`
	// What the token allows, such as `repository:app:pull`. By default it is a refresh token, with all the identity's rights in the registry.
	Scope string `json:"scope,omitempty"`
	// The cloud: `PublicCloud` (the default), `USGovernmentCloud`, `ChinaCloud` or `GermanCloud`.
	EnvironmentType v1.AzureEnvironment `json:"environmentType,omitempty"`
	// How to log in. Of several methods the first is used, in the order `servicePrincipal`, `managedIdentity`, `workloadIdentity`.
	Auth ACRAuth `json:"auth"`
}

// ACRAuth says how to log in to Microsoft Entra ID.
type ACRAuth struct {
	// Logs in with a client secret.
	ServicePrincipal *ACRServicePrincipal `json:"servicePrincipal,omitempty"`
	// Uses an identity of the controller's machine, where its own identity is allowed.
	ManagedIdentity *ACRManagedIdentity `json:"managedIdentity,omitempty"`
	// Logs in with a ServiceAccount token.
	WorkloadIdentity *ACRWorkloadIdentity `json:"workloadIdentity,omitempty"`
}

// ACRServicePrincipal is a login with a client secret.
type ACRServicePrincipal struct {
	// The Secrets that hold the ID and the secret.
	SecretRef ACRClientSecret `json:"secretRef"`
}

// ACRClientSecret names the parts of a service principal's credential.
type ACRClientSecret struct {
	// The application's client ID.
	ClientID v1.SecretKeySelector `json:"clientId,omitempty,omitzero"`
	// Its client secret.
	ClientSecret v1.SecretKeySelector `json:"clientSecret,omitempty,omitzero"`
}

// ACRManagedIdentity picks an identity of the controller's machine.
type ACRManagedIdentity struct {
	// The identity's client ID or resource ID, for a machine that has several.
	IdentityID string `json:"identityId,omitempty"`
}

// ACRWorkloadIdentity is a login as a ServiceAccount.
type ACRWorkloadIdentity struct {
	// A ServiceAccount with Azure's annotations for the client and the tenant. By default, the controller's own, where its own identity is allowed.
	ServiceAccountRef *v1.ServiceAccountSelector `json:"serviceAccountRef,omitempty"`
}
