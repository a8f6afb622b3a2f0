package state

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

// deleteDoomed deletes all of the doomed or none. It records them in the status first: a crash then cannot lose the count,
// and the write fails if the rule has changed, even before the watch says so.
func (s *session) deleteDoomed(ctx context.Context) {
	batch := s.ledger.takeDoomed(s.rule.MaxDeletions - s.budget.used())
	if len(batch) == 0 || ctx.Err() != nil {
		return
	}
	s.budget.spend(len(batch))
	if err := s.publish(ctx); err != nil {
		s.budget.refund(len(batch))
		for _, target := range batch {
			s.failed(ctx, actionDelete, target, &failure{reasonFor(err, datapiov1.ReasonActionFailed), "the deletion cannot be recorded in the rule's status: " + err.Error()})
		}
		return
	}
	s.budget.refund(s.each(ctx, batch, s.delete))
}

func (s *session) delete(ctx context.Context, target judged) {
	err := s.objects.Namespace(target.key.Namespace).Delete(ctx, target.key.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &target.uid, ResourceVersion: &target.version},
		// As kubectl does. The API's default would leave a Job's pods behind.
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err == nil {
		s.succeeded(actionDelete, datapiov1.EventDeleted, target)
		return
	}
	if s.survived(ctx, target, err) {
		s.budget.refund(1)
	}
	if overtaken(err) {
		s.ledger.lookAgain(target)
	} else {
		s.failed(ctx, actionDelete, target, s.explainRefusal(ctx, actionDelete, target, nil, err))
	}
	s.report.stale.raise()
}

// survived reports whether a failed delete is known to have had no effect. One that timed out can still take place.
func (s *session) survived(ctx context.Context, target judged, err error) bool {
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || refusal.ErrStatus.Code == http.StatusGatewayTimeout {
		return false
	}
	if refusal.ErrStatus.Code < http.StatusInternalServerError {
		return true
	}
	// An admission webhook that is down gives the same code as a failure in the middle of the write.
	live, err := s.objects.Namespace(target.key.Namespace).Get(ctx, target.key.Name, metav1.GetOptions{})
	return err == nil && live.GetResourceVersion() == target.version
}
