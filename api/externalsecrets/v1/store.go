package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// SecretStore says how the ExternalSecrets of its namespace reach a secret store. It can refer only to that namespace.
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ss,categories=external-secrets
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Capabilities",type=string,JSONPath=`.status.capabilities`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Suspension",type=string,JSONPath=`.status.conditions[?(@.type=="Suspended")].reason`
type SecretStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The secret store and its credentials.
	Spec SecretStoreSpec `json:"spec"`
	// The outcome of the last check.
	Status SecretStoreStatus `json:"status,omitempty,omitzero"`
}

// SecretStoreList is a list of SecretStores.
// +kubebuilder:object:root=true
type SecretStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SecretStore `json:"items"`
}

// ClusterSecretStore says how ExternalSecrets of any namespace reach a secret store.
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=css,categories=external-secrets
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Capabilities",type=string,JSONPath=`.status.capabilities`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Suspension",type=string,JSONPath=`.status.conditions[?(@.type=="Suspended")].reason`
type ClusterSecretStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The secret store, its credentials, and the namespaces that may use it.
	Spec SecretStoreSpec `json:"spec"`
	// The outcome of the last check.
	Status SecretStoreStatus `json:"status,omitempty,omitzero"`
}

// ClusterSecretStoreList is a list of ClusterSecretStores.
// +kubebuilder:object:root=true
type ClusterSecretStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterSecretStore `json:"items"`
}

// Store is a SecretStore or a ClusterSecretStore.
// +kubebuilder:object:generate=false
type Store interface {
	metav1.Object
	runtime.Object
	// Reference identifies the store.
	Reference() ObjectReference
	// StoreSpec points to the store's spec.
	StoreSpec() *SecretStoreSpec
	// StoreStatus points to the store's status.
	StoreStatus() *SecretStoreStatus
}

// Reference implements Store.
func (s *SecretStore) Reference() ObjectReference {
	return ObjectReference{Kind: SecretStoreKind, Namespace: s.Namespace, Name: s.Name}
}

// StoreSpec implements Store.
func (s *SecretStore) StoreSpec() *SecretStoreSpec { return &s.Spec }

// StoreStatus implements Store.
func (s *SecretStore) StoreStatus() *SecretStoreStatus { return &s.Status }

// Reference implements Store.
func (s *ClusterSecretStore) Reference() ObjectReference {
	return ObjectReference{Kind: ClusterSecretStoreKind, Name: s.Name}
}

// StoreSpec implements Store.
func (s *ClusterSecretStore) StoreSpec() *SecretStoreSpec { return &s.Spec }

// StoreStatus implements Store.
func (s *ClusterSecretStore) StoreStatus() *SecretStoreStatus { return &s.Status }

// SecretStoreSpec describes a secret store.
type SecretStoreSpec struct {
	// The `--controller-class` that serves this store and its users. By default, any that runs without `--require-controller-class`.
	Controller string `json:"controller,omitempty"`
	// The secret store: exactly one provider. One that Inlay lacks keeps its settings and is reported in the Ready condition.
	Provider Provider `json:"provider"`
	// How a request that fails for a passing reason is repeated.
	RetrySettings *RetrySettings `json:"retrySettings,omitempty"`
	// The time between health checks, in seconds or as a duration. By default, the controller's `--store-requeue-interval`.
	RefreshInterval *intstr.IntOrString `json:"refreshInterval,omitempty"`
	// The namespaces that may use a ClusterSecretStore: those that meet any condition. By default, all. A SecretStore ignores them.
	Conditions []StoreCondition `json:"conditions,omitempty"`
}

// RetrySettings says how failed requests are repeated within one sync.
type RetrySettings struct {
	// How often a request is repeated.
	MaxRetries *int32 `json:"maxRetries,omitempty"`
	// The wait before a repeat.
	RetryInterval Duration `json:"retryInterval,omitempty"`
}

// StoreCondition admits the namespaces that match any of its fields.
type StoreCondition struct {
	// Namespaces by label.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Namespaces by name.
	Namespaces []string `json:"namespaces,omitempty"`
	// Namespaces by RE2 expression, not anchored.
	NamespaceRegexes []string `json:"namespaceRegexes,omitempty"`
}

// SecretStoreStatus is the outcome of a store's last check.
type SecretStoreStatus struct {
	// The generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The one condition, Ready.
	Conditions Conditions `json:"conditions,omitempty"`
	// What the controller can do with the store: `ReadOnly` or `ReadWrite`.
	Capabilities string `json:"capabilities,omitempty"`
}
