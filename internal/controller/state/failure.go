package state

import (
	"context"
	"fmt"
	"strings"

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

// refused follows a write that failed, and reports whether it may have had an effect even so. A dry run has no event to record that with.
// It reads the object: validation and admission quote it, and the results hold none of its values.
func (s *session) refused(ctx context.Context, verb, event string, target objectVersion, patch map[string]any, err error) (mayHaveActed bool) {
	live, readErr := s.read(ctx, target)
	mayHaveActed = event != "" && !hadNoEffect(err, target.is(live))
	if mayHaveActed {
		s.audit(ctx, event, "May have "+strings.ToLower(event), target)
	}
	var message string
	switch {
	// An admission webhook can give the code of a race, for an object that has not changed.
	case isOutdated(err) && !target.is(live):
		s.results.lookAgain(target)
		return mayHaveActed
	case readErr != nil:
		message = fmt.Sprintf("the %s failed; the cause can quote values, and is withheld since the object cannot be read: %v", verb, redact.New(nil).Error(readErr))
	default:
		message = fmt.Sprintf("the %s failed: %v", verb, redact.New(nil, live.Object, patch).Error(err))
	}
	s.failed(ctx, verb, target, &failure{reasonFor(err, datapiov1.ReasonActionFailed), message})
	return mayHaveActed
}
