package v1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AnnotationForceSync is passed on from a ClusterExternalSecret to its ExternalSecrets, so a new value makes them all sync.
const AnnotationForceSync = "external-secrets.io/force-sync"

// ClusterExternalSecret keeps one ExternalSecret in each of a set of namespaces.
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=ces,categories=external-secrets
// +kubebuilder:printcolumn:name="Store",type=string,JSONPath=`.spec.externalSecretSpec.secretStoreRef.name`
// +kubebuilder:printcolumn:name="Refresh Interval",type=string,JSONPath=`.spec['refreshTime','default "1h"']`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Target Kind",type=string,JSONPath=`.spec.externalSecretSpec['target.manifest.kind','target.manifest.Kind','default "Secret"']`
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.*['externalSecretSpec.target.name','externalSecretName','name']`
type ClusterExternalSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The ExternalSecret, and the namespaces that get it.
	Spec ClusterExternalSecretSpec `json:"spec"`
	// Which namespaces have it.
	Status ClusterExternalSecretStatus `json:"status,omitempty,omitzero"`
}

// ChildName is the name of the ExternalSecrets.
func (c *ClusterExternalSecret) ChildName() string { return cmp.Or(c.Spec.ExternalSecretName, c.Name) }

// ClusterExternalSecretList is a list of ClusterExternalSecrets.
// +kubebuilder:object:root=true
type ClusterExternalSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterExternalSecret `json:"items"`
}

// ClusterExternalSecretSpec is an ExternalSecret and a set of namespaces. A namespace is in the set if any of the three selections has it.
type ClusterExternalSecretSpec struct {
	// The spec of each ExternalSecret.
	ExternalSecretSpec ExternalSecretSpec `json:"externalSecretSpec"`
	// The name of each ExternalSecret. By default, this object's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ExternalSecretName string `json:"externalSecretName,omitempty"`
	// The labels and annotations of each ExternalSecret.
	ExternalSecretMetadata ExternalSecretMetadata `json:"externalSecretMetadata,omitempty,omitzero"`
	// Namespaces by label.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Namespaces that match any of these selectors.
	NamespaceSelectors []metav1.LabelSelector `json:"namespaceSelectors,omitempty"`
	// Namespaces by name.
	Namespaces []string `json:"namespaces,omitempty"`
	// The time between checks of all the namespaces, beside those that a change causes. Default `1h`.
	RefreshTime Duration `json:"refreshTime,omitempty"`
}

// ExternalSecretMetadata is the metadata that a ClusterExternalSecret gives its ExternalSecrets.
type ExternalSecretMetadata struct {
	// Labels.
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ClusterExternalSecretStatus says which namespaces have their ExternalSecret, not whether those have synced.
type ClusterExternalSecretStatus struct {
	// The generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The name of the ExternalSecrets.
	ExternalSecretName string `json:"externalSecretName,omitempty"`
	// The namespaces that have theirs.
	ProvisionedNamespaces []string `json:"provisionedNamespaces,omitempty"`
	// The namespaces in which it could not be written or removed.
	FailedNamespaces []NamespaceFailure `json:"failedNamespaces,omitempty"`
	// The values of `inlay.dev/confirm` and `inlay.dev/regenerate` that have been passed on to the ExternalSecrets.
	PassedAnnotations map[string]string `json:"passedAnnotations,omitempty"`
	// The namespaces that are no longer selected, and whose generated values wait for `inlay.dev/confirm`.
	HeldNamespaces []string `json:"heldNamespaces,omitempty"`
	// Hashes of the last values of `inlay.dev/confirm`, which approve no further deletion.
	Confirmed UsedValues `json:"confirmed,omitempty"`
	// The one condition, Ready, which means that no namespace failed.
	Conditions Conditions `json:"conditions,omitempty"`
}

// NamespaceFailure says why a namespace lacks its ExternalSecret.
type NamespaceFailure struct {
	// The namespace.
	Namespace string `json:"namespace"`
	// The cause.
	Reason string `json:"reason,omitempty"`
}
