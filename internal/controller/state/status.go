package state

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/staterules"
)

// compose makes the status. A condition keeps its time from conditions, if it stays as it was.
func (e *enforcer) compose(current view, held *datapiov1.Hold, conditions []metav1.Condition) datapiov1.StateReconcilerStatus {
	status := datapiov1.StateReconcilerStatus{ObservedGeneration: e.generation, Conditions: conditions, RecentDeletions: e.budget.recent(), Hold: held}
	set := func(kind string, condition metav1.Condition) {
		condition.Type, condition.ObservedGeneration, condition.Message = kind, e.generation, kube.Message(condition.Message)
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	if current.failure != nil {
		set(datapiov1.ConditionReady, condition(metav1.ConditionFalse, current.failure.reason, "%s", current.failure.message))
		set(datapiov1.ConditionCompliant, condition(metav1.ConditionUnknown, datapiov1.ReasonNotObserving, "the rule observes nothing, and changes nothing"))
		return status
	}

	found := current.results.summarize()
	status.Observed = found.complying + found.offending + found.undecided
	status.Complying, status.Offending, status.Undecided = found.complying, found.offending, found.undecided
	status.Offenders, status.UndecidedObjects = found.firstOffenders, found.firstUndecided
	set(datapiov1.ConditionReady, e.ready(found, held, total(status.RecentDeletions)))
	set(datapiov1.ConditionCompliant, compliant(found))
	return status
}

func (e *enforcer) ready(found summary, held *datapiov1.Hold, deleted int) metav1.Condition {
	action := e.rule.Action
	cause := e.rule.HoldCause(staterules.Deletion{Count: found.pendingDelete, Recent: deleted, Kept: found.complying})
	switch {
	case held != nil:
		return condition(metav1.ConditionFalse, v1.ReasonHeld, "%s; it changes nothing until it is edited, or a new value of the annotation %s approves deleting %d",
			held.Cause, v1.AnnotationConfirm, held.Count)
	case found.failing > 0:
		return condition(metav1.ConditionFalse, found.firstError.reason, "%s%s", found.firstError.message, andMore(found.failing))
	case found.undecided > 0:
		return condition(metav1.ConditionFalse, datapiov1.ReasonUndecided, "%s", describe(found.firstUndecided[0], found.undecided))
	case e.rule.DryRun && cause != "":
		return condition(metav1.ConditionTrue, datapiov1.ReasonDryRun, "offenders are only reported; without spec.dryRun %s, so it would be held", cause)
	case e.rule.DryRun:
		return condition(metav1.ConditionTrue, datapiov1.ReasonDryRun, "offenders are only reported")
	case action.Delete:
		return condition(metav1.ConditionTrue, datapiov1.ReasonEnforcing, "offenders are deleted")
	case action.Patch != nil:
		return condition(metav1.ConditionTrue, datapiov1.ReasonEnforcing, "offenders are patched")
	case action.Webhook != nil:
		return condition(metav1.ConditionTrue, datapiov1.ReasonEnforcing, "the webhook decides about offenders")
	}
	return condition(metav1.ConditionTrue, datapiov1.ReasonReporting, "offenders are only reported")
}

func compliant(found summary) metav1.Condition {
	switch {
	case found.offending > 0:
		return condition(metav1.ConditionFalse, datapiov1.ReasonOffendersFound, "%s", describe(found.firstOffenders[0], found.offending))
	case found.undecided > 0:
		return condition(metav1.ConditionUnknown, datapiov1.ReasonUndecided, "%s", describe(found.firstUndecided[0], found.undecided))
	}
	return condition(metav1.ConditionTrue, datapiov1.ReasonAllComply, "every observed object complies")
}

func condition(status metav1.ConditionStatus, reason, format string, args ...any) metav1.Condition {
	return metav1.Condition{Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func describe(first datapiov1.Finding, count int) string {
	return key{Namespace: first.Namespace, Name: first.Name}.String() + ": " + first.Message + andMore(count)
}

func andMore(count int) string {
	if count == 1 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", count-1)
}
