// Package suspension keeps the Suspended condition of ExternalSecrets, PushSecrets and stores.
package suspension

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

const noReason = "no reason is given"

// Find gives the condition of an object that is suspended, itself or by one of its stores. It is nil for any other.
func Find(object metav1.Object, stores ...v1.Store) *v1.Condition {
	if reason, isSuspended := v1.Suspension(object); isSuspended {
		return Condition(v1.ReasonSuspended, cmp.Or(reason, noReason))
	}
	for _, store := range stores {
		if reason, isSuspended := v1.Suspension(store); isSuspended {
			return Condition(v1.ReasonStoreSuspended, fmt.Sprintf("%s is suspended: %s", store.Reference(), cmp.Or(reason, noReason)))
		}
	}
	return nil
}

// Condition makes one that is True.
func Condition(reason, message string) *v1.Condition {
	return &v1.Condition{Type: v1.ConditionSuspended, Status: metav1.ConditionTrue, Reason: reason, Message: kube.Message(message)}
}

// Set gives an object's conditions with the one that was found, and tells of a change. nil ends a suspension.
func Set(events record.EventRecorder, object client.Object, conditions v1.Conditions, found *v1.Condition) v1.Conditions {
	before := conditions.Of(v1.ConditionSuspended)
	if found == nil && before.Status != metav1.ConditionTrue {
		return conditions
	}
	if found == nil {
		found = &v1.Condition{Type: v1.ConditionSuspended, Status: metav1.ConditionFalse, Reason: v1.ReasonResumed, Message: "no longer suspended"}
	}
	// The store has its own Event, and may have thousands of users.
	byStore := found.Reason == v1.ReasonStoreSuspended || found.Reason == v1.ReasonResumed && before.Reason == v1.ReasonStoreSuspended
	if before.Message != found.Message && !byStore {
		events.Event(object, corev1.EventTypeNormal, found.Reason, found.Message)
	}
	return conditions.With(*found)
}

// IsResumed is true from the end of a suspension until Settle.
func IsResumed(conditions v1.Conditions) bool {
	return conditions.Of(v1.ConditionSuspended).Status == metav1.ConditionFalse
}

// Settle drops the trace of a suspension, once what it put off is done.
func Settle(conditions v1.Conditions) v1.Conditions {
	if IsResumed(conditions) {
		return conditions.Without(v1.ConditionSuspended)
	}
	return conditions
}

// Changed reports whether an update has begun, ended or reworded an object's suspension.
func Changed(change kube.Change) bool {
	if change.Before == nil || change.After == nil {
		return false
	}
	before, was := v1.Suspension(change.Before)
	after, is := v1.Suspension(change.After)
	return was != is || before != after
}
