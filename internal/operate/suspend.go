package operate

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Suspend stops all work on an object. With no reason, one that is suspended keeps its own.
func (c *Cluster) Suspend(reason string) Request {
	return Request{
		ask: func(object client.Object) (annotations, error) {
			if _, isSuspended := v1.Suspension(object); isSuspended && reason == "" {
				return nil, nil
			}
			return annotations{v1.AnnotationSuspend: new(cmp.Or(reason, "no reason is given"))}, nil
		},
		answered: showsSuspension,
		outcome: func(_, after client.Object) (string, error) {
			if _, isSuspended := reportOf(after).suspension(); !isSuspended {
				return "", fmt.Errorf("not suspended: something has removed the annotation %s", v1.AnnotationSuspend)
			}
			if _, isStore := after.(v1.Store); isStore {
				return "suspended, with everything that uses it", nil
			}
			return "suspended", nil
		},
	}
}

// Resume ends a suspension and a rollback.
func (c *Cluster) Resume() Request {
	return Request{
		ask: func(object client.Object) (annotations, error) {
			if !isStopped(object) {
				return nil, nil
			}
			return annotations{v1.AnnotationSuspend: nil, v1.AnnotationRollback: nil}, nil
		},
		answered: showsSuspension,
		outcome: func(before, after client.Object) (string, error) {
			report := reportOf(after)
			switch suspension, isSuspended := report.suspension(); {
			case isSuspended:
				return "", fmt.Errorf("still stopped: %s", suspension.Message)
			case !isStopped(before):
				return "was not suspended", nil
			case report.conditions.Ready().Status == metav1.ConditionFalse:
				return "", fmt.Errorf("resumed, but not ready: %s", report.conditions.Ready().Message)
			}
			return "resumed" + change(before, after), nil
		},
	}
}

func isStopped(object client.Object) bool {
	_, isSuspended := v1.Suspension(object)
	_, isRolledBack := object.GetAnnotations()[v1.AnnotationRollback]
	return isSuspended || isRolledBack
}

// showsSuspension goes by the condition for a store, which has no observedVersion.
func showsSuspension(object client.Object) bool {
	if _, isStore := object.(v1.Store); !isStore {
		return isObserved(object)
	}
	_, asked := v1.Suspension(object)
	_, shown := reportOf(object).suspension()
	return asked == shown
}
