// Package v1 holds the external-secrets.io/v1 API: ExternalSecrets, their stores, and the marks on their targets.
//
// The schema has no defaults, so that a stored spec equals the applied one. Accessors apply them.
//
// +kubebuilder:object:generate=true
// +groupName=external-secrets.io
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds of this API.
const (
	ExternalSecretKind        = "ExternalSecret"
	ClusterExternalSecretKind = "ClusterExternalSecret"
	SecretStoreKind           = "SecretStore"
	ClusterSecretStoreKind    = "ClusterSecretStore"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "external-secrets.io", Version: "v1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ExternalSecret{}, &ExternalSecretList{},
		&ClusterExternalSecret{}, &ClusterExternalSecretList{},
		&SecretStore{}, &SecretStoreList{},
		&ClusterSecretStore{}, &ClusterSecretStoreList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
