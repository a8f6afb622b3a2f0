// Package lastsync compares an ExternalSecret with what its status says of the last sync. It does no I/O.
package lastsync

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/tracking"
)

const hashLength = 6

// Hash is short, and has no key: it is for settings, never for values.
func Hash(parts ...string) string {
	return HashOf(parts)
}

// HashOf is Hash for a part of a spec.
func HashOf[T any](value T) string {
	// API types always encode.
	text, _ := json.Marshal(value)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:hashLength])
}

// Describe gives the part of a LastSync that comes from the ExternalSecret alone.
func Describe(es *v1.ExternalSecret) v1.LastSync {
	spec := es.Spec.WithDefaults()
	metadata := v1.Target{Immutable: spec.Target.Immutable, Rollout: spec.Target.Rollout}
	// Where a value goes, when it is read and how it is kept are no reasons to make it anew.
	content := v1.ExternalSecretSpec{SecretStoreRef: spec.SecretStoreRef, Data: spec.Data, DataFrom: spec.DataFrom}
	if template := spec.Target.Template; template != nil {
		metadata.Template = &v1.Template{Metadata: template.Metadata}
		template.Metadata = v1.TemplateMetadata{}
		if len(template.Data)+len(template.TemplateFrom) > 0 || template.Type != "" {
			content.Target.Template = template
		}
	}
	for _, entry := range content.DataFrom {
		if entry.SourceRef != nil && entry.SourceRef.GeneratorRef != nil {
			entry.SourceRef.GeneratorRef.Keep = false
		}
	}

	last := v1.LastSync{UID: es.UID, Content: HashOf(content), Metadata: HashOf(metadata)}
	for key, value := range es.Annotations {
		if !v1.IsCommand(key) && !tracking.IsForTools(key) {
			last.Annotations = append(last.Annotations, Hash(key, value))
		}
	}
	slices.Sort(last.Annotations)
	return last
}

// Assume gives a LastSync for a status that has none, since it is from the first stored format or from External Secrets Operator.
// It also gives the policy under which the target is held.
func Assume(es *v1.ExternalSecret) (v1.LastSync, v1.CreationPolicy) {
	last, policy := Describe(es), es.Status.CreationPolicy
	last.Assumed = true
	text, _, _ := strings.Cut(es.Status.SyncedResourceVersion, "-")
	// A restore takes the generation back to 1.
	if generation, _ := strconv.ParseInt(text, 10, 64); generation < es.Generation {
		last.Content, last.Metadata = "", ""
	} else if policy == "" {
		policy = es.Spec.Target.Creation()
	}
	return last, policy
}

// Target is the object that the last sync was for, or nil. External Secrets Operator records only the name of a Secret.
func Target(es *v1.ExternalSecret) *v1.TargetReference {
	switch ref := es.TargetReference(); {
	case es.Status.Target != nil || es.Status.LastSync != nil || es.Status.SyncedResourceVersion == "" || es.Status.Fingerprints.Target != "":
		return es.Status.Target
	case es.Status.Binding.Name != "":
		return &v1.TargetReference{APIVersion: "v1", Kind: v1.SecretKind, Name: es.Status.Binding.Name}
	case !ref.IsSecret():
		return &ref
	}
	return nil
}

// HasTarget reports whether a sync has left an object behind.
func HasTarget(es *v1.ExternalSecret) bool {
	last := es.Status.LastSync
	return Target(es) != nil && (last == nil || last.Assumed || last.TargetUID != "")
}

// SaysAbsent reports whether the last sync found no target to merge into, or deleted it.
func SaysAbsent(status *v1.ExternalSecretStatus) bool {
	return slices.Contains([]string{v1.ReasonSecretMissing, v1.ReasonResourceMissing, v1.ReasonSecretDeleted, v1.ReasonResourceDeleted}, status.Conditions.Ready().Reason)
}

// IsTarget reports whether live is the object that a sync wrote, or a copy of it from a backup.
// intact means that it has all that the sync rendered.
func IsTarget(last *v1.LastSync, live *unstructured.Unstructured, intact bool) bool {
	if last == nil || live == nil {
		return false
	}
	// An assumed sync does not tell the UID.
	mayBe := intact || last.Assumed && last.TargetUID == ""
	return last.TargetUID != "" && live.GetUID() == last.TargetUID || mayBe && live.GetLabels()[v1.LabelManaged] == "true"
}

// Edits is what a user has changed since the last sync.
type Edits struct {
	// Any covers the whole spec, and every label and annotation.
	Any bool
	// Content and Metadata are the parts of the spec that decide those of the target.
	Content, Metadata bool
	// Forced means that an annotation has a new value, and is neither Inlay's nor a deployment tool's.
	Forced bool
}

// Compare finds the edits since a sync.
func Compare(es *v1.ExternalSecret, last *v1.LastSync) Edits {
	now := Describe(es)
	return Edits{
		Any:      es.SyncVersion() != es.Status.SyncedResourceVersion || now.Content != last.Content || now.Metadata != last.Metadata,
		Content:  now.Content != last.Content,
		Metadata: now.Metadata != last.Metadata,
		Forced:   slices.ContainsFunc(now.Annotations, func(hash string) bool { return !slices.Contains(last.Annotations, hash) }),
	}
}
