package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Webhook sends one HTTP request, and gives the members of the JSON object in the answer.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type Webhook struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The request, as in a `webhook` store. Its templates have no key, property or version to read.
	Spec WebhookSpec `json:"spec,omitempty"`
}

// WebhookList is a list of Webhooks.
// +kubebuilder:object:root=true
type WebhookList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Webhook `json:"items"`
}

// Definition implements Generator.
func (g *Webhook) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: WebhookKind, Generator: GeneratorSpec{WebhookSpec: &g.Spec}}
}

// WebhookSpec is one HTTP request.
type WebhookSpec struct {
	v1.WebhookProvider `json:",inline"`
}
