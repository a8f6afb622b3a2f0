package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// UUID makes a random version 4 UUID, under the key `uuid`.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type UUID struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// A UUID has no settings.
	Spec UUIDSpec `json:"spec,omitempty"`
}

// UUIDList is a list of UUIDs.
// +kubebuilder:object:root=true
type UUIDList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []UUID `json:"items"`
}

// Definition implements Generator.
func (g *UUID) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: UUIDKind, Generator: GeneratorSpec{UUIDSpec: &g.Spec}}
}

// UUIDSpec has no settings.
type UUIDSpec struct{}
