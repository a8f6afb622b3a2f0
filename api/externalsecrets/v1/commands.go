package v1

// Annotations by which a user tells Inlay to do something. They are never copied to a target.
const (
	// AnnotationAdopt is "true" on an ExternalSecret that may take over a target although others wrote or track it.
	AnnotationAdopt = "inlay.dev/adopt"
	// AnnotationConfirm ends a hold when it gets a new value. It approves the one change that was held.
	AnnotationConfirm = "inlay.dev/confirm"
	// AnnotationRegenerate replaces an ExternalSecret's generated values when it gets a new value.
	AnnotationRegenerate = "inlay.dev/regenerate"
)

// ReasonHeld is the reason of a Ready condition, and of a Warning, while a loss waits for AnnotationConfirm.
const ReasonHeld = "Held"
