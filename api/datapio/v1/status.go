package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// StateReconcilerStatus is what a rule has found. It holds the names of objects, and none of their values.
type StateReconcilerStatus struct {
	// The generation that the status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// `Ready` says whether the rule works, and `Compliant` whether every observed object complies.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// How many objects the rule observes.
	// +optional
	Observed int `json:"observed"`
	// How many of them comply.
	// +optional
	Complying int `json:"complying"`
	// How many do not.
	// +optional
	Offending int `json:"offending"`
	// How many cannot be judged, and are left alone.
	// +optional
	Undecided int `json:"undecided"`
	// The first ten offenders, by namespace and name.
	Offenders []Finding `json:"offenders,omitempty"`
	// The first ten objects that cannot be judged.
	UndecidedObjects []Finding `json:"undecidedObjects,omitempty"`
	// The deletions that count against `maxDeletions`. Each is recorded before it is made.
	RecentDeletions []Deletions `json:"recentDeletions,omitempty"`
	// Set while the rule changes nothing until it is edited, or the annotation `inlay.dev/confirm` gets a new value.
	Hold *Hold `json:"hold,omitempty"`
	// Hashes of the last values of `inlay.dev/confirm`, which approve no further deletion.
	Confirmed v1.UsedValues `json:"confirmed,omitempty"`
}

// Hold is a deletion that waits for a person.
type Hold struct {
	// Why it began.
	Cause string `json:"cause"`
	// How many objects a confirmation would delete.
	// +optional
	Count int `json:"count"`
	// Which they are: a hash of each one's UID, in eight characters.
	Objects string `json:"objects,omitempty"`
}

// Finding is an object that does not comply, or cannot be judged.
type Finding struct {
	// Its namespace, if it has one.
	Namespace string `json:"namespace,omitempty"`
	// Its name.
	Name string `json:"name"`
	// The pattern at fault, and what keeps the rule from fixing the object.
	Message string `json:"message"`
}

// Deletions counts the deletions of a few seconds.
type Deletions struct {
	// When the last of them was made.
	Time metav1.Time `json:"time"`
	// How many there were.
	// +kubebuilder:validation:Minimum=1
	Count int `json:"count"`
}

// The types of a StateReconciler's conditions.
const (
	ConditionReady     = "Ready"
	ConditionCompliant = "Compliant"
)

// Reasons of a Ready condition that is true.
const (
	ReasonEnforcing = "Enforcing"
	ReasonReporting = "Reporting"
	ReasonDryRun    = "DryRun"
)

// Reasons of a Ready condition that is false, and of the Warning Event that comes with it.
const (
	ReasonInvalidRule      = "InvalidRule"
	ReasonKindNotFound     = "KindNotFound"
	ReasonForbidden        = "Forbidden"
	ReasonWatchFailed      = "WatchFailed"
	ReasonActionFailed     = "ActionFailed"
	ReasonWebhookFailed    = "WebhookFailed"
	ReasonPatchIneffective = "PatchIneffective"
	ReasonPatchUndone      = "PatchUndone"
	ReasonUndecided        = "Undecided"
)

// ReasonTooManyDeletions is that of a second Warning, for a hold that `maxDeletions` caused.
const ReasonTooManyDeletions = "TooManyDeletions"

// Reasons of the Compliant condition, beside ReasonUndecided.
const (
	ReasonAllComply      = "AllComply"
	ReasonOffendersFound = "OffendersFound"
	ReasonNotObserving   = "NotObserving"
)

// Reasons of the Events that record an action.
const (
	EventDeleted = "Deleted"
	EventPatched = "Patched"
)
