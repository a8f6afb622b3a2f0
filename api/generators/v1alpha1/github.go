package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// GithubAccessToken gets a token of a GitHub App's installation, under the key `token`.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type GithubAccessToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The installation, and what the token allows.
	Spec GithubAccessTokenSpec `json:"spec,omitempty"`
}

// GithubAccessTokenList is a list of GithubAccessTokens.
// +kubebuilder:object:root=true
type GithubAccessTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []GithubAccessToken `json:"items"`
}

// Definition implements Generator.
func (g *GithubAccessToken) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: GithubAccessTokenKind, Generator: GeneratorSpec{GithubAccessTokenSpec: &g.Spec}}
}

// GithubAccessTokenSpec names an installation of a GitHub App.
type GithubAccessTokenSpec struct {
	// The API's URL. The default is `https://api.github.com`. That of GitHub Enterprise Server ends in `/api/v3`.
	URL string `json:"url,omitempty"`
	// The app's ID or client ID.
	AppID string `json:"appID"`
	// The installation's ID.
	InstallID string `json:"installID"`
	// The names of the repositories that the token reaches, without their owner. By default, all of the installation's.
	Repositories []string `json:"repositories,omitempty"`
	// The token's permissions, such as `contents: read`. By default, all of the installation's.
	Permissions map[string]string `json:"permissions,omitempty"`
	// The app's credential.
	Auth GithubAuth `json:"auth"`
}

// GithubAuth is the credential of a GitHub App.
type GithubAuth struct {
	// The app's private key.
	PrivateKey GithubPrivateKey `json:"privateKey"`
}

// GithubPrivateKey says where an app's key is.
type GithubPrivateKey struct {
	// A Secret that holds the RSA key as PEM.
	SecretRef v1.SecretKeySelector `json:"secretRef"`
}
