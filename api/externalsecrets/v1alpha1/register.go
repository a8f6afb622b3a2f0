// Package v1alpha1 holds the external-secrets.io/v1alpha1 API: PushSecrets, which write a Secret's values to stores.
//
// +kubebuilder:object:generate=true
// +groupName=external-secrets.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds of this API.
const (
	PushSecretKind        = "PushSecret"
	ClusterPushSecretKind = "ClusterPushSecret"
)

// The finalizers are those of External Secrets Operator.
const (
	// FinalizerPush holds a PushSecret under deletionPolicy Delete until its entries are deleted.
	FinalizerPush = "pushsecret.externalsecrets.io/finalizer"
	// FinalizerStore holds a store that such a PushSecret needs.
	FinalizerStore = "secretstore.externalsecrets.io/finalizer"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "external-secrets.io", Version: "v1alpha1"}

// AddToScheme registers the kinds of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &PushSecret{}, &PushSecretList{}, &ClusterPushSecret{}, &ClusterPushSecretList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
