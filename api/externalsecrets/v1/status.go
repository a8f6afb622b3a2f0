package v1

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RefreshTimeInterval is how often a refresh that changes nothing else is written to the status of an ExternalSecret or PushSecret.
const RefreshTimeInterval = 10 * time.Minute

// ExternalSecretStatus is the outcome of the last sync.
// +structType=atomic
type ExternalSecretStatus struct {
	// The generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The generation, and a hash of the labels and annotations, that the controller has last dealt with.
	ObservedVersion string `json:"observedVersion,omitempty"`
	// When the stores were last read with success. While nothing else changes, it may be ten minutes behind.
	// +nullable
	RefreshTime *metav1.Time `json:"refreshTime,omitempty"`
	// The generation, and a hash of the labels and annotations, at that time.
	SyncedResourceVersion string `json:"syncedResourceVersion,omitempty"`
	// When a dynamic secret in the target must be replaced, because it is about to end.
	RenewalTime *metav1.Time `json:"renewalTime,omitempty"`
	// The Secret that service bindings should use.
	Binding Binding `json:"binding,omitempty,omitzero"`
	// The object that the last successful sync was for.
	Target *TargetReference `json:"target,omitempty"`
	// Earlier targets that are still to be deleted.
	PreviousTargets []TargetReference `json:"previousTargets,omitempty"`
	// The creation policy under which the ExternalSecret holds that object.
	CreationPolicy CreationPolicy `json:"creationPolicy,omitempty"`
	// A sync was due and has not succeeded yet.
	SyncPending bool `json:"syncPending,omitempty"`
	// Keyed hashes that tell whether anything changed since that sync. No value can be guessed from them.
	Fingerprints Fingerprints `json:"fingerprints,omitempty,omitzero"`
	// What the last successful sync was made from.
	LastSync *LastSync `json:"lastSync,omitempty"`
	// Hashes of the last values of `inlay.dev/regenerate`, which need no more action.
	Regenerated UsedValues `json:"regenerated,omitempty"`
	// Hashes of the last values of `inlay.dev/confirm`, which approve no further change.
	Confirmed UsedValues `json:"confirmed,omitempty"`
	// The change that waits for `inlay.dev/confirm`.
	Hold *Hold `json:"hold,omitempty"`
	// The value of `inlay.dev/replaces`, once the ExternalSecrets that it names can be deleted.
	Replaced string `json:"replaced,omitempty"`
	// When the target was deleted or emptied because the stores had no data for it.
	EmptiedTime *metav1.Time `json:"emptiedTime,omitempty"`
	// The last five changes of the target, newest first.
	History History `json:"history,omitempty"`
	// The revision whose versions the target has, while `inlay.dev/rollback` holds it there.
	RolledBackTo int64 `json:"rolledBackTo,omitempty"`
	// Ready and, where it applies, Suspended.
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
	// Covers each key or field that this ExternalSecret renders in the target.
	Target string `json:"target,omitempty"`
}

// LastSync tells an edit from a restore, and a store that has moved from one that has lost a secret.
// +structType=atomic
type LastSync struct {
	// The sync was made by an earlier release or by External Secrets Operator, so the rest is assumed.
	Assumed bool `json:"assumed,omitempty"`
	// The UID that the ExternalSecret had. It differs after a restore.
	UID types.UID `json:"uid,omitempty"`
	// The UID of the target, unless none was written or taken over.
	TargetUID types.UID `json:"targetUID,omitempty"`
	// A hash of the part of the spec that decides the target's content.
	Content string `json:"content,omitempty"`
	// A hash of the part of the spec that decides the target's metadata and flags.
	Metadata string `json:"metadata,omitempty"`
	// A hash of each annotation whose change forces a sync.
	Annotations []string `json:"annotations,omitempty"`
	// A hash of where each store pointed.
	Stores []string `json:"stores,omitempty"`
	// The resourceVersion of each template source, and of each object that holds a store's files.
	ObjectVersions map[string]string `json:"objectVersions,omitempty"`
	// The generators whose values the target holds.
	Generators []GeneratedValues `json:"generators,omitempty"`
}

// GeneratedValues describes the output of one generator.
type GeneratedValues struct {
	// The generator's kind and name.
	Generator string `json:"generator"`
	// The keys that it gave.
	Keys []string `json:"keys,omitempty"`
	// A Secret keeps the output.
	Kept bool `json:"kept,omitempty"`
	// When the values must be replaced.
	RenewalTime *metav1.Time `json:"renewalTime,omitempty"`
	// When the values stop working.
	ExpiryTime *metav1.Time `json:"expiryTime,omitempty"`
	// A keyed hash of the values without those that only count down, if there are any such.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Hold is a loss that waits for a person.
// +structType=atomic
type Hold struct {
	// Identifies what would be lost. A confirmation approves that and nothing else.
	ID string `json:"id"`
	// Many targets of one store had gone. The hold outlasts those ten minutes.
	ManyMissing bool `json:"manyMissing,omitempty"`
	// A generated value would be replaced. While that is held, `force-sync` does not ask for it.
	Regenerates bool `json:"regenerates,omitempty"`
}

// Conditions is the list of an object's conditions.
type Conditions []Condition

// Of gives the condition of a type, or a zero one if there is none.
func (c Conditions) Of(conditionType string) Condition {
	for _, condition := range c {
		if condition.Type == conditionType {
			return condition
		}
	}
	return Condition{}
}

// Ready gives the Ready condition, or a zero one if there is none.
func (c Conditions) Ready() Condition { return c.Of(ConditionReady) }

// Without gives a copy with no condition of a type.
func (c Conditions) Without(conditionType string) Conditions {
	return slices.DeleteFunc(slices.Clone(c), func(condition Condition) bool { return condition.Type == conditionType })
}

// With gives a copy with a condition set, and Ready first. The transition time moves only when the status does.
func (c Conditions) With(next Condition) Conditions {
	next.LastTransitionTime = metav1.Now().Rfc3339Copy()
	if before := c.Of(next.Type); before.Status == next.Status {
		next.LastTransitionTime = before.LastTransitionTime
	}
	if next.Type == ConditionReady {
		return append(Conditions{next}, c.Without(next.Type)...)
	}
	return append(c.Without(next.Type), next)
}

// WithReady gives the conditions after a new outcome. Of the others, only Suspended stays.
func (c Conditions) WithReady(status metav1.ConditionStatus, reason, message string) Conditions {
	// External Secrets Operator may have left one that nothing would update.
	return slices.DeleteFunc(c.With(Condition{Type: ConditionReady, Status: status, Reason: reason, Message: message}), func(condition Condition) bool {
		return condition.Type != ConditionReady && condition.Type != ConditionSuspended
	})
}

// Condition is one aspect of an object's state.
type Condition struct {
	// The aspect: `Ready` or `Suspended`.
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

// ConditionReady is the type of the condition that every object has.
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
	// ReasonOtherController means that External Secrets Operator syncs the ExternalSecret too.
	ReasonOtherController = "OtherController"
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
	EventKeysRemoved           = "KeysRemoved"
	EventRecreated             = "Recreated"
	EventWriteConflict         = "WriteConflict"
	EventTargetMissing         = "TargetMissing"
	EventNotRegenerated        = "NotRegenerated"
	// EventRefreshDeferred tells of a notified refresh that is left to the periodic one.
	EventRefreshDeferred     = "RefreshDeferred"
	EventNonSecretTarget     = "NonSecretTarget"
	EventUnprotectedDocument = "UnprotectedDocument"
	EventKeptSecretMissing   = "KeptSecretMissing"
)
