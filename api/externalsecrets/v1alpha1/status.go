package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Reasons of a PushSecret's Ready condition and Events, beside v1.ReasonHeld.
const (
	ReasonSynced        = "Synced"
	ReasonErrored       = "Errored"
	ReasonSourceDeleted = "SourceDeleted"
	// EventLeftInStore tells of an entry that deletionPolicy Delete did not delete.
	EventLeftInStore = "LeftInStore"
	// EventValueGone tells of a generated value that a store had, and has no longer.
	EventValueGone = "ValueGone"
)

// AnnotationInherited starts the annotations by which a PushSecret leaves entries to its successor, until that one has them in its status.
const AnnotationInherited = "inherited.inlay.dev/"

// IsInherited reports whether an annotation is one of those.
func IsInherited(key string) bool { return strings.HasPrefix(key, AnnotationInherited) }

// Inheritance is such annotations, one for each entry.
type Inheritance map[string]string

// PushSecretStatus is the outcome of the last push.
type PushSecretStatus struct {
	// The generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The PushSecret that this status is of. Another UID means that it was restored from a backup.
	UID types.UID `json:"uid,omitempty"`
	// When the stores were last compared with success. While nothing else changes, it may be ten minutes behind.
	// +nullable
	RefreshTime *metav1.Time `json:"refreshTime,omitempty"`
	// The generation, and a hash of the labels and annotations, at that time.
	SyncedResourceVersion string `json:"syncedResourceVersion,omitempty"`
	// The generation, and a hash of the labels and annotations, that the controller has last dealt with.
	ObservedVersion string `json:"observedVersion,omitempty"`
	// When a generated credential must be replaced, because it is about to end.
	RenewalTime *metav1.Time `json:"renewalTime,omitempty"`
	// When that credential stops working.
	ExpiryTime *metav1.Time `json:"expiryTime,omitempty"`
	// The entries by store, and then by remote key and property.
	SyncedPushSecrets map[string]map[string]Data `json:"syncedPushSecrets,omitempty"`
	// The same entries, with what decides whether Inlay may overwrite or delete each.
	Entries []Entry `json:"entries,omitempty"`
	// Newly generated values have reached some of the stores, and not yet all.
	PushPending bool `json:"pushPending,omitempty"`
	// What the last successful push was made from.
	LastPush *LastPush `json:"lastPush,omitempty"`
	// The sources that an ExternalSecret makes from what is pushed. It overwrites no change of theirs that is yet to be pushed.
	ReadBack []ReadBack `json:"readBack,omitempty"`
	// The sources whose entries were deleted in the last ten minutes, because they had gone.
	DeletedSources []DeletedSource `json:"deletedSources,omitempty"`
	// Hashes of the last values of `inlay.dev/regenerate`, which need no more action.
	Regenerated v1.UsedValues `json:"regenerated,omitempty"`
	// Hashes of the last values of `inlay.dev/confirm`, which approve no further change.
	Confirmed v1.UsedValues `json:"confirmed,omitempty"`
	// The change that waits for `inlay.dev/confirm`.
	Hold *v1.Hold `json:"hold,omitempty"`
	// The one condition, Ready.
	Conditions v1.Conditions `json:"conditions,omitempty"`
}

// LastPush holds hashes of settings and versions, and none of a value.
// +structType=atomic
type LastPush struct {
	// The refreshTime that went with it. It differs once External Secrets Operator has pushed.
	Time *metav1.Time `json:"time,omitempty"`
	// Covers the part of the spec that decides what is pushed.
	Content string `json:"content,omitempty"`
	// Covers the versions of the source and of the templates, and where the stores point.
	Sources string `json:"sources,omitempty"`
	// The path of an expression that matched no key.
	Unmatched string `json:"unmatched,omitempty"`
	// Hashes of the last values of `force-sync`.
	Forced v1.UsedValues `json:"forced,omitempty"`
}

// ReadBack is a source that an ExternalSecret makes from an entry of the PushSecret.
type ReadBack struct {
	// The Secret's name.
	Source string `json:"source"`
	// The ExternalSecret's name.
	ExternalSecret string `json:"externalSecret"`
	// The Secret's resourceVersion at its last successful push.
	Pushed string `json:"pushed,omitempty"`
}

// DeletedSource is a source whose entries were deleted from a store.
type DeletedSource struct {
	// The Secret's name.
	Name string `json:"name"`
	// The store's kind and name.
	Store StoreKey `json:"store"`
	// When.
	Time metav1.Time `json:"time"`
}

// StoreKey is a store's kind and name, with a slash between them.
type StoreKey string

// KeyOf names a store in a status.
func KeyOf(store v1.ObjectReference) StoreKey { return StoreKey(store.Kind + "/" + store.Name) }

// Reference is the store that a PushSecret in namespace means.
func (k StoreKey) Reference(namespace string) v1.ObjectReference {
	kind, name, _ := strings.Cut(string(k), "/")
	return v1.SecretStoreRef{Kind: kind, Name: name}.Reference(namespace)
}

// Entry is a value in a store.
type Entry struct {
	// The store's kind and name.
	Store StoreKey `json:"store"`
	// The entry of the spec, with its remote key rendered.
	Data `json:",inline"`
	// The name of the Secret that it comes from. It is empty for a generator, or if that is not known.
	Source string `json:"source,omitempty"`
	// A hash of the server and of the secret's full name there. It is empty until the store has been opened.
	Place string `json:"place,omitempty"`
	// The part of that secret, as the provider understands the property.
	Part string `json:"part,omitempty"`
	// A hash of the source, its key and the template. Entries with one origin have one value.
	Origin string `json:"origin,omitempty"`
	// `Written`: Inlay wrote or adopted it. `Pending`: Inlay is about to write it. `Equal`: it was there, with the source's value.
	// `Skipped`: it was there, under `IfNotExists`. `Listed`: External Secrets Operator listed it under `IfNotExists`.
	State EntryState `json:"state"`
	// It is no longer pushed, and waits to be deleted.
	Obsolete bool `json:"obsolete,omitempty"`
	// A person has confirmed its deletion.
	Confirmed bool `json:"confirmed,omitempty"`
	// It has a generated value that nothing would replace by itself, and that only the stores have.
	Once bool `json:"once,omitempty"`
	// It comes from a restored status, and its source has not been seen since.
	Restored bool `json:"restored,omitempty"`
	// An ExternalSecret that reads it back into its source, so that the store may have the newer value, or the only one.
	ReadBy string `json:"readBy,omitempty"`
	// In a store with no mark, a hash of the secret's ID, which tells it from one that is made anew.
	Identity string `json:"identity,omitempty"`
	// Inlay created the secret, so it goes with its last entry.
	Created bool `json:"created,omitempty"`
	// Someone else has written to the secret too, so it stays, with its versions, when its last property is deleted.
	Shared bool `json:"shared,omitempty"`
	// A keyed hash of the value in the store.
	Fingerprint string `json:"fingerprint,omitempty"`
	// With `readBy`, a short keyed hash of each member of a JSON object, which tells those that have changed in the store.
	Members []string `json:"members,omitempty"`
	// With `readBy`, for each value that is made from others and so follows them, short keyed hashes of its name and of theirs.
	Derived []string `json:"derived,omitempty"`
	// A keyed hash of what its template was given, so that salted output is not written again.
	Inputs string `json:"inputs,omitempty"`
}

// Overlaps reports whether writing one of two entries would change the other.
func (e Entry) Overlaps(other Entry) bool {
	within := func(inner, outer string) bool { return inner == outer || outer == "" }
	return e.Place != "" && e.Place == other.Place && (within(e.Part, other.Part) || within(other.Part, e.Part))
}

// String names the entry, for messages.
func (e Entry) String() string {
	name := e.Match.RemoteRef.RemoteKey
	if property := e.Match.RemoteRef.Property; property != "" {
		name += " (property " + property + ")"
	}
	return name + " in " + strings.Replace(string(e.Store), "/", " ", 1)
}

// EntryState says whose an entry is.
type EntryState string

// The states of an entry.
const (
	StateWritten EntryState = "Written"
	StatePending EntryState = "Pending"
	StateEqual   EntryState = "Equal"
	StateSkipped EntryState = "Skipped"
	StateListed  EntryState = "Listed"
)
