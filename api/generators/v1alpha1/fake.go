package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Fake gives the values that are written in it, for tests and demonstrations.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type Fake struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The values.
	Spec FakeSpec `json:"spec,omitempty"`
}

// FakeList is a list of Fakes.
// +kubebuilder:object:root=true
type FakeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Fake `json:"items"`
}

// Definition implements Generator.
func (g *Fake) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: FakeKind, Generator: GeneratorSpec{FakeSpec: &g.Spec}}
}

// FakeSpec holds fixed values.
type FakeSpec struct {
	// The `--controller-class` that serves the ExternalSecrets which use this generator. By default, any.
	Controller string `json:"controller,omitempty"`
	// The keys and their values.
	Data map[string]string `json:"data,omitempty"`
}
