package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// StateReconciliationRequest is the body of the POST that asks a webhook about an offender.
// +kubebuilder:object:generate=false
type StateReconciliationRequest struct {
	metav1.TypeMeta `json:",inline"`
	Spec            RequestSpec `json:"spec"`
}

// RequestSpec holds the offender.
// +kubebuilder:object:generate=false
type RequestSpec struct {
	// Object is the whole object, but a Secret comes without its values.
	Object map[string]any `json:"object"`
}

// StateReconciliationResponse is a webhook's answer.
// +kubebuilder:object:generate=false
type StateReconciliationResponse struct {
	metav1.TypeMeta `json:",inline"`
	Spec            ResponseSpec `json:"spec"`
}

// ResponseSpec has exactly one of its fields.
// +kubebuilder:object:generate=false
type ResponseSpec struct {
	// Delete deletes the object if true, and leaves it alone if false.
	Delete *bool `json:"delete,omitempty"`
	// Patch is applied as a rule's own patch is.
	Patch map[string]any `json:"patch,omitempty"`
}
