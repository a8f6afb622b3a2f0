package v1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A printer column shows the first member of a JSONPath union that exists, and a member that ends in quoted text gives that text.
// So columns show defaults with no help from a controller. A path cannot start with a union, so `.*` stands for both spec and metadata.

// ExternalSecret reads values from secret stores and keeps one object, its target, up to date with them.
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=es,categories=external-secrets
// +kubebuilder:printcolumn:name="StoreType",type=string,JSONPath=`.spec['secretStoreRef.kind','default "SecretStore"']`
// +kubebuilder:printcolumn:name="Store",type=string,JSONPath=`.spec.secretStoreRef.name`
// +kubebuilder:printcolumn:name="Refresh Interval",type=string,JSONPath=`.spec['refreshInterval','default "1h"']`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Last Sync",type=date,JSONPath=`.status.refreshTime`
// +kubebuilder:printcolumn:name="Target Kind",type=string,JSONPath=`.spec['target.manifest.kind','target.manifest.Kind','default "Secret"']`
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.*['target.name','name']`
// +kubebuilder:printcolumn:name="Suspension",type=string,JSONPath=`.status.conditions[?(@.type=="Suspended")].reason`
// +kubebuilder:printcolumn:name="Refresh Policy",type=string,priority=1,JSONPath=`.spec['refreshPolicy','default "Periodic"']`
// +kubebuilder:selectablefield:JSONPath=`.spec.secretStoreRef.name`
// +kubebuilder:selectablefield:JSONPath=`.spec.secretStoreRef.kind`
// +kubebuilder:selectablefield:JSONPath=`.spec.target.name`
// +kubebuilder:selectablefield:JSONPath=`.spec.refreshInterval`
type ExternalSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to read, and where to put it.
	Spec ExternalSecretSpec `json:"spec"`
	// The outcome of the last sync.
	Status ExternalSecretStatus `json:"status,omitempty,omitzero"`
}

// ExternalSecretList is a list of ExternalSecrets.
// +kubebuilder:object:root=true
type ExternalSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ExternalSecret `json:"items"`
}

// ExternalSecretSpec says what to read, when, and where to put it.
// +kubebuilder:validation:XValidation:rule="(has(self.data) && size(self.data) > 0) || (has(self.dataFrom) && size(self.dataFrom) > 0)",message="either data or dataFrom must have an entry"
type ExternalSecretSpec struct {
	// The store to read from, for entries with no sourceRef of their own.
	SecretStoreRef SecretStoreRef `json:"secretStoreRef,omitempty,omitzero"`
	// The object to write. By default, a Secret with the ExternalSecret's name.
	Target Target `json:"target,omitempty,omitzero"`
	// When the stores are read. `Periodic` (default): once refreshInterval has passed, or the spec, labels or annotations change.
	// `OnChange`: on such a change only. `CreatedOnce`: the first time only. Each also reads to repair a value in its target.
	RefreshPolicy RefreshPolicy `json:"refreshPolicy,omitempty"`
	// The time between periodic refreshes. Default `1h`. With `0` the ExternalSecret syncs once, whatever changes later.
	RefreshInterval Duration `json:"refreshInterval,omitempty"`
	// Times at which periodic refreshes may, or may not, run.
	SyncWindows *SyncWindows `json:"syncWindows,omitempty"`
	// Single values, each under a key of your choice. They win over those of dataFrom.
	Data []Data `json:"data,omitempty"`
	// Sets of values, read in order. A later entry wins over an earlier one.
	DataFrom []DataFrom `json:"dataFrom,omitempty"`
}

// Interval is the time between periodic refreshes.
func (s *ExternalSecretSpec) Interval() (time.Duration, error) {
	return s.RefreshInterval.Or(time.Hour)
}

// RefreshPolicy says when the stores are read.
// +kubebuilder:validation:Enum=Periodic;OnChange;CreatedOnce
type RefreshPolicy string

// The refresh policies.
const (
	RefreshPeriodic    RefreshPolicy = "Periodic"
	RefreshOnChange    RefreshPolicy = "OnChange"
	RefreshCreatedOnce RefreshPolicy = "CreatedOnce"
)

// SyncWindows gates periodic refreshes. A change to the ExternalSecret or a repair is never held back.
type SyncWindows struct {
	// `allow`: refresh only inside a window. `deny`: refresh only outside all windows.
	Kind SyncWindowKind `json:"kind"`
	// The windows.
	// +kubebuilder:validation:MinItems=1
	Windows []SyncWindow `json:"windows"`
}

// SyncWindowKind says whether windows permit or forbid refreshes.
// +kubebuilder:validation:Enum=allow;deny
type SyncWindowKind string

// The kinds of sync window.
const (
	SyncWindowAllow SyncWindowKind = "allow"
	SyncWindowDeny  SyncWindowKind = "deny"
)

// SyncWindow is a recurring span of time.
type SyncWindow struct {
	// When the window opens, in UTC: five cron fields, or a descriptor such as `@daily`.
	// +kubebuilder:validation:MinLength=1
	Schedule string `json:"schedule"`
	// How long it stays open.
	Duration Duration `json:"duration"`
}

// SecretStoreRef names a store.
type SecretStoreRef struct {
	// The store's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// `SecretStore` (default), in the ExternalSecret's namespace, or `ClusterSecretStore`.
	// +kubebuilder:validation:Enum=SecretStore;ClusterSecretStore
	Kind string `json:"kind,omitempty"`
}

// Reference is the store that an ExternalSecret in namespace means.
func (r SecretStoreRef) Reference(namespace string) ObjectReference {
	if r.Kind == ClusterSecretStoreKind {
		return ObjectReference{Kind: ClusterSecretStoreKind, Name: r.Name}
	}
	return ObjectReference{Kind: SecretStoreKind, Namespace: namespace, Name: r.Name}
}
