package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// ClusterPushSecret keeps one PushSecret in each of a set of namespaces.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=external-secrets
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.pushSecretSpec.selector['secret.name','generatorRef.name','default "(by label)"']`
// +kubebuilder:printcolumn:name="First Store",type=string,JSONPath=`.spec.pushSecretSpec.secretStoreRefs[0]['name','default "(by label)"']`
type ClusterPushSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The PushSecret, and the namespaces that get it.
	Spec ClusterPushSecretSpec `json:"spec"`
	// Which namespaces have it.
	Status ClusterPushSecretStatus `json:"status,omitempty,omitzero"`
}

// ChildName is the name of the PushSecrets.
func (c *ClusterPushSecret) ChildName() string { return cmp.Or(c.Spec.PushSecretName, c.Name) }

// ClusterPushSecretList is a list of ClusterPushSecrets.
// +kubebuilder:object:root=true
type ClusterPushSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterPushSecret `json:"items"`
}

// ClusterPushSecretSpec is a PushSecret and a set of namespaces.
type ClusterPushSecretSpec struct {
	// The spec of each PushSecret. Put `{{ .namespace }}` into its remote keys, since two sources cannot share one.
	PushSecretSpec PushSecretSpec `json:"pushSecretSpec"`
	// The name of each PushSecret. By default, this object's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	PushSecretName string `json:"pushSecretName,omitempty"`
	// The labels and annotations of each PushSecret.
	PushSecretMetadata v1.ExternalSecretMetadata `json:"pushSecretMetadata,omitempty,omitzero"`
	// Namespaces that match any of these selectors.
	NamespaceSelectors []metav1.LabelSelector `json:"namespaceSelectors,omitempty"`
	// The time between checks of all the namespaces, beside those that a change causes. Default `1h`.
	RefreshTime v1.Duration `json:"refreshTime,omitempty"`
}

// ClusterPushSecretStatus says which namespaces have their PushSecret, not whether those have been pushed.
type ClusterPushSecretStatus struct {
	// The generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The name of the PushSecrets.
	PushSecretName string `json:"pushSecretName,omitempty"`
	// The namespaces that have theirs.
	ProvisionedNamespaces []string `json:"provisionedNamespaces,omitempty"`
	// The namespaces in which it could not be written or removed.
	FailedNamespaces []v1.NamespaceFailure `json:"failedNamespaces,omitempty"`
	// By namespace, the entries that a deleted PushSecret has left to the next one, until that exists.
	Inherited map[string]Inheritance `json:"inherited,omitempty"`
	// Identifies the deletions that wait for `inlay.dev/confirm`.
	Hold *v1.Hold `json:"hold,omitempty"`
	// Hashes of the last values of `inlay.dev/confirm`, which approve no further deletion.
	Confirmed v1.UsedValues `json:"confirmed,omitempty"`
	// The one condition, Ready, which means that no namespace failed.
	Conditions v1.Conditions `json:"conditions,omitempty"`
}
