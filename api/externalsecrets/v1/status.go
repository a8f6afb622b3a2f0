package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ExternalSecretStatus is the outcome of the last sync.
type ExternalSecretStatus struct {
	// The generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// When the stores were last read with success.
	// +nullable
	RefreshTime *metav1.Time `json:"refreshTime,omitempty"`
	// The generation, and a hash of the labels and annotations, at that time.
	SyncedResourceVersion string `json:"syncedResourceVersion,omitempty"`
	// When a dynamic secret in the target must be replaced, because its lease is running out.
	RenewalTime *metav1.Time `json:"renewalTime,omitempty"`
	// The Secret that service bindings should use.
	Binding Binding `json:"binding,omitempty,omitzero"`
	// The object that the last successful sync was for.
	Target *TargetReference `json:"target,omitempty"`
	// Earlier targets that are still to be deleted.
	PreviousTargets []TargetReference `json:"previousTargets,omitempty"`
	// The creation policy under which the target was last looked at.
	CreationPolicy CreationPolicy `json:"creationPolicy,omitempty"`
	// A sync was due and has not succeeded yet.
	SyncPending bool `json:"syncPending,omitempty"`
	// Keyed hashes that tell whether anything changed since that sync. No value can be guessed from them.
	Fingerprints Fingerprints `json:"fingerprints,omitempty,omitzero"`
	// The one condition, Ready.
	Conditions Conditions `json:"conditions,omitempty"`
}

// Binding names a Secret for the Service Binding specification.
// +structType=atomic
type Binding struct {
	// The Secret's name.
	Name string `json:"name,omitempty"`
}

// Fingerprints are HMACs under a key that only the controller reads.
// +structType=atomic
type Fingerprints struct {
	// Covers the fetched values and the templates.
	Inputs string `json:"inputs,omitempty"`
	// Covers this ExternalSecret's part of the target.
	Target string `json:"target,omitempty"`
}

// Conditions is the list of an object's conditions.
type Conditions []Condition

// Ready gives the Ready condition, or a zero one if there is none.
func (c Conditions) Ready() Condition {
	for _, condition := range c {
		if condition.Type == ConditionReady {
			return condition
		}
	}
	return Condition{}
}

// WithReady gives the conditions after a new outcome. The transition time moves only when the status does.
func (c Conditions) WithReady(status metav1.ConditionStatus, reason, message string) Conditions {
	since := metav1.Now().Rfc3339Copy()
	if before := c.Ready(); before.Status == status {
		since = before.LastTransitionTime
	}
	return Conditions{{Type: ConditionReady, Status: status, Reason: reason, Message: message, LastTransitionTime: since}}
}

// Condition is one aspect of an object's state.
type Condition struct {
	// The aspect: `Ready`.
	Type string `json:"type"`
	// `True`, `False` or `Unknown`.
	Status metav1.ConditionStatus `json:"status"`
	// The cause, in one word.
	Reason string `json:"reason,omitempty"`
	// The cause, with the path of the field at fault. It never holds a fetched value.
	Message string `json:"message,omitempty"`
	// When the status last changed.
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitempty,omitzero"`
}

// ConditionReady is the type of the one condition that ExternalSecrets and stores have.
const ConditionReady = "Ready"

// Reasons of an ExternalSecret's Ready condition, for a Secret and for other targets.
const (
	ReasonSecretSynced        = "SecretSynced"
	ReasonSecretDeleted       = "SecretDeleted"
	ReasonSecretMissing       = "SecretMissing"
	ReasonSecretSyncedError   = "SecretSyncedError"
	ReasonResourceSynced      = "ResourceSynced"
	ReasonResourceDeleted     = "ResourceDeleted"
	ReasonResourceMissing     = "ResourceMissing"
	ReasonResourceSyncedError = "ResourceSyncedError"
)

// Reasons of a store's Ready condition and Events.
const (
	ReasonStoreValid             = "Valid"
	ReasonInvalidProviderConfig  = "InvalidProviderConfig"
	ReasonStoreValidationUnknown = "ValidationUnknown"
)

// Reasons of a ClusterExternalSecret's Ready condition.
const (
	ReasonProvisioned     = "Provisioned"
	ReasonProvisionFailed = "ProvisionFailed"
)

// Reasons of an ExternalSecret's Events.
const (
	EventCreated               = "Created"
	EventUpdated               = "Updated"
	EventDeleted               = "Deleted"
	EventUpdateFailed          = "UpdateFailed"
	EventMissingProviderSecret = "MissingProviderSecret"
	EventNonSecretTarget       = "NonSecretTarget"
)
