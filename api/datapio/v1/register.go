// Package v1 holds the datapio.co/v1 API: the StateReconciler, and the messages of its webhook.
//
// +kubebuilder:object:generate=true
// +groupName=datapio.co
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds of this API. Only the first is stored in a cluster.
const (
	StateReconcilerKind = "StateReconciler"
	RequestKind         = "StateReconciliationRequest"
	ResponseKind        = "StateReconciliationResponse"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "datapio.co", Version: "v1"}

// AddToScheme registers the StateReconciler.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &StateReconciler{}, &StateReconcilerList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
