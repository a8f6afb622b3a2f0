package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// ECRAuthorizationToken gets a login to Amazon ECR, under the keys `username`, `password`, `proxy_endpoint` and `expires_at`.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type ECRAuthorizationToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The region, and how to log in for it.
	Spec ECRAuthorizationTokenSpec `json:"spec,omitempty"`
}

// ECRAuthorizationTokenList is a list of ECRAuthorizationTokens.
// +kubebuilder:object:root=true
type ECRAuthorizationTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ECRAuthorizationToken `json:"items"`
}

// Definition implements Generator.
func (g *ECRAuthorizationToken) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: ECRAuthorizationTokenKind, Generator: GeneratorSpec{ECRAuthorizationTokenSpec: &g.Spec}}
}

// ECRAuthorizationTokenSpec names a region and an identity.
type ECRAuthorizationTokenSpec struct {
	// The region, such as `eu-west-1`.
	Region string `json:"region"`
	// The identity to start from. Without it, the controller's own is used, where that is allowed.
	Auth v1.AWSAuth `json:"auth,omitempty,omitzero"`
	// The ARN of a role to assume first.
	Role string `json:"role,omitempty"`
	// `private` (the default), or `public` for ECR Public, which gives no `proxy_endpoint`.
	Scope string `json:"scope,omitempty"`
}
