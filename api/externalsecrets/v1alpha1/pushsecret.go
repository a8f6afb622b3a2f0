package v1alpha1

import (
	"cmp"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// PushSecret writes the values of Secrets, or of a generator, to secret stores.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ps,categories=external-secrets
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Last Sync",type=date,JSONPath=`.status.refreshTime`
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.selector['secret.name','generatorRef.name','default "(by label)"']`
// +kubebuilder:printcolumn:name="First Store",type=string,JSONPath=`.spec.secretStoreRefs[0]['name','default "(by label)"']`
// +kubebuilder:printcolumn:name="Refresh Interval",type=string,JSONPath=`.spec['refreshInterval','default "1h"']`
// +kubebuilder:printcolumn:name="Suspension",type=string,JSONPath=`.status.conditions[?(@.type=="Suspended")].reason`
type PushSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to push, and where.
	Spec PushSecretSpec `json:"spec"`
	// The outcome of the last push, and the entries in the stores.
	Status PushSecretStatus `json:"status,omitempty,omitzero"`
}

// SyncVersion is the value of status.syncedResourceVersion once the PushSecret, as it is now, has been pushed.
func (p *PushSecret) SyncVersion() string {
	return (&v1.ExternalSecret{ObjectMeta: p.ObjectMeta}).SyncVersion()
}

// PushSecretList is a list of PushSecrets.
// +kubebuilder:object:root=true
type PushSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PushSecret `json:"items"`
}

// PushSecretSpec says what to push, when, and where.
type PushSecretSpec struct {
	// The time between comparisons with the stores. Default `1h`. A change to the source is pushed at once.
	// With `0`, only a change to the PushSecret leads to a push.
	RefreshInterval v1.Duration `json:"refreshInterval,omitempty"`
	// The stores to write to.
	SecretStoreRefs []StoreRef `json:"secretStoreRefs"`
	// `Replace` (default) writes over a value that differs. `IfNotExists` writes only the entries that a store lacks.
	// +kubebuilder:validation:Enum=Replace;IfNotExists
	UpdatePolicy UpdatePolicy `json:"updatePolicy,omitempty"`
	// `None` (default) leaves entries in the stores. `Delete` deletes those that Inlay wrote, once the spec, their source or the PushSecret is without them.
	// +kubebuilder:validation:Enum=None;Delete
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// Where the values come from.
	Selector Selector `json:"selector"`
	// Single entries, for every store. They take the place of those of dataTo with the same key of the source.
	Data []Data `json:"data,omitempty"`
	// Sets of entries, each for some of the stores.
	DataTo []DataTo `json:"dataTo,omitempty"`
	// Templates over the source's keys, whose output is added to them. mergePolicy has no effect.
	Template *v1.Template `json:"template,omitempty"`
}

// UpdatePolicy says whether an entry that exists is written.
type UpdatePolicy string

// The update policies.
const (
	UpdateReplace     UpdatePolicy = "Replace"
	UpdateIfNotExists UpdatePolicy = "IfNotExists"
)

// DeletionPolicy says what becomes of an entry that is no longer pushed.
type DeletionPolicy string

// The deletion policies.
const (
	DeletionNone   DeletionPolicy = "None"
	DeletionDelete DeletionPolicy = "Delete"
)

// StoreRef names a store, or selects several.
type StoreRef struct {
	// The store's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// Stores by label. In secretStoreRefs it wins over name.
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
	// `SecretStore` (default), in the PushSecret's namespace, or `ClusterSecretStore`.
	// +kubebuilder:validation:Enum=SecretStore;ClusterSecretStore
	Kind string `json:"kind,omitempty"`
}

// Reference is the store that a PushSecret in namespace names.
func (r StoreRef) Reference(namespace string) v1.ObjectReference {
	return v1.SecretStoreRef{Name: r.Name, Kind: r.Kind}.Reference(namespace)
}

// Matches reports whether a store of the PushSecret's namespace, or of the cluster, is named or selected. A faulty selector matches none.
func (r StoreRef) Matches(store v1.Store) bool {
	if cmp.Or(r.Kind, v1.SecretStoreKind) != store.Reference().Kind {
		return false
	}
	if r.LabelSelector == nil {
		return r.Name == store.GetName()
	}
	selector, err := metav1.LabelSelectorAsSelector(r.LabelSelector)
	return err == nil && selector.Matches(labels.Set(store.GetLabels()))
}

// Selector names the source.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Selector struct {
	// Secrets of the PushSecret's namespace.
	Secret *SecretSelector `json:"secret,omitempty"`
	// A generator. Under `Replace` it makes new values at each refresh, and under `IfNotExists` only for entries that no store has.
	GeneratorRef *v1.GeneratorRef `json:"generatorRef,omitempty"`
}

// SecretSelector names a Secret, or selects several.
type SecretSelector struct {
	// The Secret's name. It wins over selector.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// Secrets by label. Each needs remote keys of its own.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// Data is one entry in a store.
type Data struct {
	// The value, and where it goes.
	Match Match `json:"match"`
	// Settings for the store, as its provider's page describes them.
	Metadata *apiextensionsv1.JSON `json:"metadata,omitempty"`
	// `ReverseUnicode` turns each `_U002f_` in the source's keys back into its character. Default `None`.
	ConversionStrategy ConversionStrategy `json:"conversionStrategy,omitempty"`
}

// Match pairs a value with its place in a store.
type Match struct {
	// A key of the source. By default, all of them.
	SecretKey string `json:"secretKey,omitempty"`
	// The place in the store.
	RemoteRef RemoteRef `json:"remoteRef"`
}

// RemoteRef is a place in a store.
type RemoteRef struct {
	// The secret's name or path. It is a template, in which `.name` and `.namespace` are the source's.
	RemoteKey string `json:"remoteKey"`
	// A part of the secret. By default, all of it.
	Property string `json:"property,omitempty"`
}

// String gives the key under which status.syncedPushSecrets lists the entry.
func (r RemoteRef) String() string {
	if r.Property == "" {
		return r.RemoteKey
	}
	return r.RemoteKey + "/" + r.Property
}

// ConversionStrategy says how the source's keys are renamed.
// +kubebuilder:validation:Enum=None;ReverseUnicode
type ConversionStrategy string

// The conversion strategies.
const (
	ConversionNone           ConversionStrategy = "None"
	ConversionReverseUnicode ConversionStrategy = "ReverseUnicode"
)

// DataTo is a set of entries.
// +kubebuilder:validation:XValidation:rule="has(self.storeRef.name) || has(self.storeRef.labelSelector)",message="storeRef needs a name or a labelSelector"
// +kubebuilder:validation:XValidation:rule="!has(self.remoteKey) || !has(self.rewrite) || size(self.rewrite) == 0",message="set remoteKey or rewrite, not both"
type DataTo struct {
	// The stores, among those of secretStoreRefs. Here name wins over labelSelector.
	StoreRef StoreRef `json:"storeRef"`
	// One secret for all the keys that match, as a template like that of data. By default, each key is a secret of its own name.
	RemoteKey string `json:"remoteKey,omitempty"`
	// The keys of the source. By default, all.
	Match *KeyMatch `json:"match,omitempty"`
	// Changes that make each key a remote key, applied in order.
	Rewrite []Rewrite `json:"rewrite,omitempty"`
	// Settings for the store, as its provider's page describes them.
	Metadata *apiextensionsv1.JSON `json:"metadata,omitempty"`
	// `ReverseUnicode` turns each `_U002f_` in the source's keys back into its character. Default `None`.
	ConversionStrategy ConversionStrategy `json:"conversionStrategy,omitempty"`
}

// KeyMatch picks keys of the source.
type KeyMatch struct {
	// An RE2 expression, not anchored.
	RegExp string `json:"regexp,omitempty"`
}

// Rewrite is one change to a remote key.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Rewrite struct {
	// Replaces matches in each key.
	Regexp *v1.RewriteRegexp `json:"regexp,omitempty"`
	// Makes each key from a template, which also has the source's `.name` and `.namespace`.
	Transform *v1.RewriteTransform `json:"transform,omitempty"`
}
