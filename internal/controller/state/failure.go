package state

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
	"inlay.dev/inlay/internal/redact"
)

// failure is fit for a condition: its message holds no value.
type failure struct{ reason, message string }

func (f *failure) Error() string { return f.message }

func reasonFor(err error, otherwise string) string {
	if apierrors.IsForbidden(err) {
		return datapiov1.ReasonForbidden
	}
	return otherwise
}

// overtaken reports whether an object is no longer the one that was judged.
func overtaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// explainRefusal reads the object, since validation and admission quote it and the ledger holds none of its values.
func (s *session) explainRefusal(ctx context.Context, verb string, target judged, patch map[string]any, err error) *failure {
	reason := reasonFor(err, datapiov1.ReasonActionFailed)
	live, readErr := s.objects.Namespace(target.key.Namespace).Get(ctx, target.key.Name, metav1.GetOptions{})
	if readErr != nil {
		return &failure{reason, fmt.Sprintf("the %s failed; the cause can quote values, and is withheld since the object cannot be read: %v", verb, redact.New(nil).Error(readErr))}
	}
	return &failure{reason, fmt.Sprintf("the %s failed: %v", verb, redact.New(nil, live.Object, patch).Error(err))}
}

func explainRead(err error) *failure {
	return &failure{reasonFor(err, datapiov1.ReasonActionFailed), fmt.Sprintf("reading it for the webhook failed: %v", redact.New(nil).Error(err))}
}
