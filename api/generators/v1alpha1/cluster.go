package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterGenerator is a generator for ExternalSecrets of any namespace. Its references are to each one's own namespace.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=external-secrets;external-secrets-generators
type ClusterGenerator struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The kind of generator, and its settings.
	Spec ClusterGeneratorSpec `json:"spec,omitempty"`
}

// ClusterGeneratorList is a list of ClusterGenerators.
// +kubebuilder:object:root=true
type ClusterGeneratorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterGenerator `json:"items"`
}

// Definition implements Generator.
func (g *ClusterGenerator) Definition() ClusterGeneratorSpec {
	return g.Spec
}

// ClusterGeneratorSpec is a kind of generator and its settings.
type ClusterGeneratorSpec struct {
	// The kind, such as `Password`. One that Inlay lacks keeps its settings, and fails where it is used.
	Kind string `json:"kind"`
	// The settings of that kind.
	Generator GeneratorSpec `json:"generator"`
}

// GeneratorSpec holds the settings of exactly one kind of generator.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
// +kubebuilder:pruning:PreserveUnknownFields
type GeneratorSpec struct {
	// The settings of a Password.
	PasswordSpec *PasswordSpec `json:"passwordSpec,omitempty"`
	// The settings of a UUID.
	UUIDSpec *UUIDSpec `json:"uuidSpec,omitempty"`
	// The settings of a VaultDynamicSecret.
	VaultDynamicSecretSpec *VaultDynamicSecretSpec `json:"vaultDynamicSecretSpec,omitempty"`
	// The settings of an ACRAccessToken.
	ACRAccessTokenSpec *ACRAccessTokenSpec `json:"acrAccessTokenSpec,omitempty"`
	// The settings of an ECRAuthorizationToken.
	ECRAuthorizationTokenSpec *ECRAuthorizationTokenSpec `json:"ecrAuthorizationTokenSpec,omitempty"`
	// The settings of a Fake.
	FakeSpec *FakeSpec `json:"fakeSpec,omitempty"`
	// The settings of a GCRAccessToken.
	GCRAccessTokenSpec *GCRAccessTokenSpec `json:"gcrAccessTokenSpec,omitempty"`
	// The settings of a GithubAccessToken.
	GithubAccessTokenSpec *GithubAccessTokenSpec `json:"githubAccessTokenSpec,omitempty"`
	// The settings of an SSHKey.
	SSHKeySpec *SSHKeySpec `json:"sshKeySpec,omitempty"`
	// The settings of an STSSessionToken.
	STSSessionTokenSpec *STSSessionTokenSpec `json:"stsSessionTokenSpec,omitempty"`
	// The settings of a Webhook.
	WebhookSpec *WebhookSpec `json:"webhookSpec,omitempty"`
}
