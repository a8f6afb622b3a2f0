// Package v1alpha1 holds the generators.external-secrets.io/v1alpha1 API: sources that make values in place of reading them.
//
// +kubebuilder:object:generate=true
// +groupName=generators.external-secrets.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds of this API.
const (
	PasswordKind              = "Password"
	UUIDKind                  = "UUID"
	VaultDynamicSecretKind    = "VaultDynamicSecret"
	ACRAccessTokenKind        = "ACRAccessToken"
	ECRAuthorizationTokenKind = "ECRAuthorizationToken"
	FakeKind                  = "Fake"
	GCRAccessTokenKind        = "GCRAccessToken"
	GithubAccessTokenKind     = "GithubAccessToken"
	SSHKeyKind                = "SSHKey"
	STSSessionTokenKind       = "STSSessionToken"
	WebhookKind               = "Webhook"
	ClusterGeneratorKind      = "ClusterGenerator"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "generators.external-secrets.io", Version: "v1alpha1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Password{}, &PasswordList{},
		&UUID{}, &UUIDList{},
		&VaultDynamicSecret{}, &VaultDynamicSecretList{},
		&ACRAccessToken{}, &ACRAccessTokenList{},
		&ECRAuthorizationToken{}, &ECRAuthorizationTokenList{},
		&Fake{}, &FakeList{},
		&GCRAccessToken{}, &GCRAccessTokenList{},
		&GithubAccessToken{}, &GithubAccessTokenList{},
		&SSHKey{}, &SSHKeyList{},
		&STSSessionToken{}, &STSSessionTokenList{},
		&Webhook{}, &WebhookList{},
		&ClusterGenerator{}, &ClusterGeneratorList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Generator is an object of any kind of this API.
// +kubebuilder:object:generate=false
type Generator interface {
	metav1.Object
	runtime.Object
	// Definition gives the settings in the form that all the kinds share.
	Definition() ClusterGeneratorSpec
}
