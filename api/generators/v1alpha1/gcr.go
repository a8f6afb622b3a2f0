package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// GCRAccessToken gets a Google Cloud access token as a login to Artifact Registry, under the keys `username`, `password` and `expiry`.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type GCRAccessToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// How to log in.
	Spec GCRAccessTokenSpec `json:"spec,omitempty"`
}

// GCRAccessTokenList is a list of GCRAccessTokens.
// +kubebuilder:object:root=true
type GCRAccessTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GCRAccessToken `json:"items"`
}

// Definition implements Generator.
func (g *GCRAccessToken) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: GCRAccessTokenKind, Generator: GeneratorSpec{GCRAccessTokenSpec: &g.Spec}}
}

// GCRAccessTokenSpec names an identity.
type GCRAccessTokenSpec struct {
	// The project. It is kept, and has no effect: a token is not tied to one.
	ProjectID string `json:"projectID"`
	// How to log in. Without a method, the controller's default credentials are used, where its own identity is allowed.
	Auth v1.GCPAuth `json:"auth"`
}
