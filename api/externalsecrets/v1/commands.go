package v1

import (
	"slices"
	"strings"
)

// Annotations by which a user tells Inlay to do something. They are never copied to a target.
const (
	// AnnotationAdopt is "true" on an ExternalSecret that may take over a target although others wrote or track it.
	AnnotationAdopt = "inlay.dev/adopt"
	// AnnotationConfirm ends a hold when it gets a new value. It approves the one change that was held.
	AnnotationConfirm = "inlay.dev/confirm"
	// AnnotationRegenerate replaces an ExternalSecret's generated values when it gets a new value.
	AnnotationRegenerate = "inlay.dev/regenerate"
	// AnnotationReplaces names the ExternalSecrets, with commas between them, whose target and generated values this one takes over.
	AnnotationReplaces = "inlay.dev/replaces"
	// AnnotationSuspend stops all work on an ExternalSecret or PushSecret, or on the users of a store. Its value is the reason.
	AnnotationSuspend = "inlay.dev/suspend"
	// AnnotationRollback holds an ExternalSecret at the versions that a revision in its history names. Its value is that number.
	AnnotationRollback = "inlay.dev/rollback"
	// AnnotationSync has the stores read when it gets a new value. Unlike force-sync, it runs no generator.
	AnnotationSync = "inlay.dev/sync"
)

// Parts of a condition's message that are about those annotations. The commands, which set them for the user, take these out.
const (
	// AdviceConfirm says how to end a hold, and AdviceGoAhead follows the description of a loss.
	AdviceConfirm = "give the annotation " + AnnotationConfirm + " a new value"
	AdviceGoAhead = "; to go ahead, " + AdviceConfirm
	// RollbackPrefix and AdviceRollback enclose the cause of a failed rollback.
	RollbackPrefix = AnnotationRollback + ": "
	AdviceRollback = "; the target stays as it is until the annotation is corrected or removed"
)

// IsCommand reports whether a key is one of those annotations.
func IsCommand(key string) bool {
	return slices.Contains([]string{AnnotationAdopt, AnnotationConfirm, AnnotationRegenerate, AnnotationReplaces, AnnotationSuspend, AnnotationRollback, AnnotationSync}, key)
}

// maxUsedValues bounds the size of a status.
const maxUsedValues = 16

// UsedValues are hashes of the last values that AnnotationConfirm or AnnotationRegenerate had when it was looked at.
// One that comes back, as when an older manifest is applied, asks for nothing.
type UsedValues []string

// IsNew is false for the empty value.
func (u UsedValues) IsNew(value string) bool {
	return value != "" && !slices.Contains(u, shortHash(value))
}

// With gives the list with value as its last.
func (u UsedValues) With(value string) UsedValues {
	if value == "" {
		return u
	}
	hash := shortHash(value)
	u = append(slices.DeleteFunc(slices.Clone(u), func(used string) bool { return used == hash }), hash)
	return u[max(len(u)-maxUsedValues, 0):]
}

func shortHash(value string) string { return printedHash(value)[:12] }

// IsForceSync reports whether an annotation is force-sync, in either of its usual spellings.
func IsForceSync(key string) bool { return key == "force-sync" || key == AnnotationForceSync }

// Predecessors lists the names in AnnotationReplaces.
func (e *ExternalSecret) Predecessors() []string {
	return strings.Fields(strings.ReplaceAll(e.Annotations[AnnotationReplaces], ",", " "))
}

// Replaces reports whether this ExternalSecret takes over from other. Of two that name each other, neither does.
func (e *ExternalSecret) Replaces(other *ExternalSecret) bool {
	return slices.Contains(e.Predecessors(), other.Name) && !slices.Contains(other.Predecessors(), e.Name)
}

// ReasonHeld is the reason of a Ready condition, and of a Warning, while a loss waits for AnnotationConfirm.
const ReasonHeld = "Held"
