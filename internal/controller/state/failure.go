package state

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

// isOutdated reports whether an error is the one for an object that is no longer as it was judged.
func isOutdated(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

func (s *session) read(ctx context.Context, target objectVersion) (*unstructured.Unstructured, error) {
	return s.objects.Namespace(target.key.Namespace).Get(ctx, target.key.Name, metav1.GetOptions{})
}

// refusal is a write that failed, and the object as it was read afterwards: validation and admission quote it, and the results hold none of its values.
type refusal struct {
	err, readErr error
	patch        map[string]any
	live         *unstructured.Unstructured
}

func (s *session) refused(ctx context.Context, verb string, target objectVersion, r refusal) {
	var message string
	switch {
	// An admission webhook can give the code of a race, for an object that has not changed.
	case isOutdated(r.err) && !target.is(r.live):
		s.results.lookAgain(target)
		return
	case r.readErr != nil:
		message = fmt.Sprintf("the %s failed; the cause can quote values, and is withheld since the object cannot be read: %v", verb, redact.New(nil).Error(r.readErr))
	default:
		message = fmt.Sprintf("the %s failed: %v", verb, redact.New(nil, r.live.Object, r.patch).Error(r.err))
	}
	s.failed(ctx, verb, target, &failure{reasonFor(r.err, datapiov1.ReasonActionFailed), message})
}

func explainRead(err error) *failure {
	return &failure{reasonFor(err, datapiov1.ReasonActionFailed), fmt.Sprintf("reading it for the webhook failed: %v", redact.New(nil).Error(err))}
}
