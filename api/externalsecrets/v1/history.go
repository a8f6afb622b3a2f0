package v1

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// History is the last changes of a target, newest first.
// +listType=atomic
type History []Revision

// Find gives nil for a revision that is not listed.
func (h History) Find(number int64) *Revision {
	if i := slices.IndexFunc(h, func(revision Revision) bool { return revision.Number == number }); i >= 0 {
		return &h[i]
	}
	return nil
}

// Previous is the newest revision that undoes a change in the stores, and that nobody has rolled back from. It may be nil.
func (h History) Previous() *Revision {
	if i := slices.IndexFunc(h, func(revision Revision) bool { return !revision.RolledBackFrom && !revision.ReadSame(h[0]) }); i >= 0 {
		return &h[i]
	}
	return nil
}

// ReadSame reports whether two revisions have the same versions.
func (r Revision) ReadSame(other Revision) bool { return slices.Equal(r.Versions, other.Versions) }

// Revision is one change of a target's content.
type Revision struct {
	// Counts up from 1.
	Number int64 `json:"revision"`
	// When the target was written.
	Time metav1.Time `json:"time"`
	// Why: `refresh`, `spec`, `force`, `repair` or `rollback`. `takeover` stands for a target that was found as it should be.
	Cause Cause `json:"cause"`
	// The keys or fields that came.
	Added []string `json:"added,omitempty"`
	// Those that got another value.
	Changed []string `json:"changed,omitempty"`
	// Those that went.
	Removed []string `json:"removed,omitempty"`
	// How many more keys or fields there were than these lists have room for.
	MoreKeys int `json:"moreKeys,omitempty"`
	// The secrets that were read.
	Versions []SecretVersion `json:"versions,omitempty"`
	// A rollback has taken the target away from these versions.
	RolledBackFrom bool `json:"rolledBackFrom,omitempty"`
	// Why the target cannot be rolled back to this revision, if that is known.
	NoRollback string `json:"noRollback,omitempty"`
}

// Cause is why a target changed.
type Cause string

// The causes of a Revision.
const (
	CauseRefresh  Cause = "refresh"
	CauseSpec     Cause = "spec"
	CauseForce    Cause = "force"
	CauseRepair   Cause = "repair"
	CauseRollback Cause = "rollback"
	CauseTakeover Cause = "takeover"
)

// SecretVersion is a secret as a sync found it.
type SecretVersion struct {
	// The store, as `Kind/name`.
	Store string `json:"store"`
	// The secret's key in the store.
	Key string `json:"key"`
	// The version that the spec named, if any.
	Requested string `json:"requested,omitempty"`
	// The version that was read. It is empty for a secret that did not exist.
	Version string `json:"version,omitempty"`
	// A keyed hash, which tells this version from a namesake in a secret that was deleted and made again, or on another server.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Keys says what happened to the target's keys, such as "added user; changed password".
func (r Revision) Keys() string {
	var parts []string
	for i, names := range [][]string{r.Added, r.Changed, r.Removed} {
		if len(names) > 0 {
			parts = append(parts, []string{"added ", "changed ", "removed "}[i]+strings.Join(names, ", "))
		}
	}
	if r.MoreKeys > 0 {
		parts = append(parts, fmt.Sprintf("%d more keys", r.MoreKeys))
	}
	return strings.Join(parts, "; ")
}

// String is the Revision as an Event tells it.
func (r Revision) String() string {
	parts := []string{fmt.Sprintf("revision %d (%s)", r.Number, r.Cause)}
	if keys := r.Keys(); keys != "" {
		parts = append(parts, keys)
	}
	var versions []string
	for _, secret := range r.Versions {
		if secret.Version != "" {
			versions = append(versions, secret.Key+" at version "+secret.Version)
		}
	}
	if len(versions) > 0 {
		parts = append(parts, "read "+strings.Join(versions, ", "))
	}
	return strings.Join(parts, "; ")
}
