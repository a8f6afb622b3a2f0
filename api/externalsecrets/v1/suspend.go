package v1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConditionSuspended is True while an ExternalSecret, a PushSecret or a store is not refreshed because a user has said so.
// It is False from the end of that until the next success, and absent otherwise.
const ConditionSuspended = "Suspended"

// Reasons of the Suspended condition, and of its Events.
const (
	ReasonSuspended      = "Suspended"
	ReasonStoreSuspended = "StoreSuspended"
	ReasonRolledBack     = "RolledBack"
	ReasonResumed        = "Resumed"
)

// ReasonRollbackFailed is the reason of the Ready condition while the revision that AnnotationRollback names cannot be written.
const ReasonRollbackFailed = "RollbackFailed"

// Suspension gives the reason in an object's AnnotationSuspend, which may be empty. "false" does not suspend.
func Suspension(object metav1.Object) (reason string, isSuspended bool) {
	reason, isSet := object.GetAnnotations()[AnnotationSuspend]
	return reason, isSet && !strings.EqualFold(strings.TrimSpace(reason), "false")
}
