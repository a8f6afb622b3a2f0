package operate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// ChooseRevision gives the revision of that number or, for 0, the newest that undoes a change in the stores.
func ChooseRevision(es *v1.ExternalSecret, number int64) (*v1.Revision, error) {
	history := es.Status.History
	if len(history) == 0 {
		return nil, errors.New("it has no history yet")
	}
	chosen := history.Find(number)
	if number == 0 {
		chosen = history.Previous()
	}
	switch {
	case chosen == nil && number != 0:
		return nil, fmt.Errorf("its history has no revision %d; the newest is %d", number, history[0].Number)
	case chosen == nil && history[0].NoRollback != "":
		return nil, fmt.Errorf("it cannot be rolled back: %s", history[0].NoRollback)
	case chosen == nil:
		return nil, errors.New("its history has no earlier revision with other versions, but for those that were rolled back from; name one with --to, or set a version in the spec")
	case chosen.NoRollback != "":
		return nil, fmt.Errorf("revision %d cannot be restored: %s", chosen.Number, chosen.NoRollback)
	}
	return chosen, nil
}

// Rollback holds an ExternalSecret at a revision. Unless that succeeds, the annotations are left as they were.
func (c *Cluster) Rollback(ctx context.Context, es *v1.ExternalSecret, number int64, timeout time.Duration) (string, error) {
	if err := c.refuseSuspendedStores(ctx, es); err != nil {
		return "", err
	}
	var revision *v1.Revision
	// The lock makes sure that the annotations to put back are those that the patch replaced.
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := c.Read(ctx, Reference(es))
		if revision = nil; err != nil {
			return err
		}
		es = current.(*v1.ExternalSecret)
		if revision, err = ChooseRevision(es, number); err != nil {
			return err
		}
		changes := annotations{v1.AnnotationRollback: new(fmt.Sprint(revision.Number)), v1.AnnotationSuspend: nil}
		return c.annotate(context.WithoutCancel(ctx), es, changes, es.ResourceVersion)
	})
	// A patch that got no answer, or a server's error, may have been stored.
	if code := statusCode(err); revision == nil || code >= 400 && code < 500 {
		return "", err
	}
	if err == nil {
		var message string
		if message, err = c.awaitRollback(ctx, es, revision.Number, timeout); err == nil {
			return message, nil
		}
	}
	return "", c.restore(context.WithoutCancel(ctx), es, revision.Number, err)
}

func statusCode(err error) int32 {
	if refusal, isRefusal := errors.AsType[*apierrors.StatusError](err); isRefusal {
		return refusal.Status().Code
	}
	return 0
}

// refuseSuspendedStores passes over a store that the user cannot read, for which the controller answers.
func (c *Cluster) refuseSuspendedStores(ctx context.Context, es *v1.ExternalSecret) error {
	for _, ref := range StoresOf(es) {
		store, err := c.Read(ctx, ref)
		if _, isSuspended := v1.Suspension(store); err == nil && isSuspended {
			return fmt.Errorf("%s is suspended; first run: %s", ref, c.Command("resume", ref))
		}
	}
	return nil
}

func (c *Cluster) awaitRollback(ctx context.Context, es *v1.ExternalSecret, number int64, timeout time.Duration) (string, error) {
	after, err := c.await(ctx, es, time.Now().Add(timeout), isObserved)
	if errors.Is(err, errNoAnswer) {
		return "", fmt.Errorf("%w; %s", err, CheckController)
	} else if err != nil {
		return "", err
	}
	status := &after.(*v1.ExternalSecret).Status
	switch ready, suspension := status.Conditions.Ready(), status.Conditions.Of(v1.ConditionSuspended); {
	case suspension.Status == metav1.ConditionTrue && suspension.Reason != v1.ReasonRolledBack:
		return "", errors.New(suspension.Message)
	case ready.Status != metav1.ConditionTrue:
		// The rest is about the annotation, which is about to be taken back.
		cause, _, _ := strings.Cut(strings.TrimPrefix(ready.Message, v1.RollbackPrefix), v1.AdviceRollback)
		return "", fmt.Errorf("not rolled back: %s", cause)
	case status.RolledBackTo != number:
		return "", fmt.Errorf("something has changed the annotation %s", v1.AnnotationRollback)
	case len(status.History) > 0 && status.History[0].Number > es.Status.History[0].Number:
		return fmt.Sprintf("rolled back, and %s: %s", suspension.Message, status.History[0]), nil
	default:
		return "rolled back, and " + suspension.Message, nil
	}
}

// restore puts back the annotations of before in one patch, unless someone has asked for something else since. It adds to cause how that went.
func (c *Cluster) restore(ctx context.Context, before client.Object, number int64, cause error) error {
	type operation struct {
		Op    string  `json:"op"`
		Path  string  `json:"path"`
		Value *string `json:"value,omitempty"`
	}
	pathOf := func(key string) string { return "/metadata/annotations/" + strings.ReplaceAll(key, "/", "~1") }
	patch := []operation{{"test", pathOf(v1.AnnotationRollback), new(fmt.Sprint(number))}, {"remove", pathOf(v1.AnnotationRollback), nil}}
	for _, key := range []string{v1.AnnotationRollback, v1.AnnotationSuspend} {
		if value, was := before.GetAnnotations()[key]; was {
			patch = append(patch, operation{"add", pathOf(key), &value})
		}
	}
	err := c.patch(ctx, before, types.JSONPatchType, patch)
	switch _, wasSuspended := v1.Suspension(before); {
	case apierrors.IsInvalid(err) || apierrors.IsNotFound(err):
		return cause
	case err != nil:
		return fmt.Errorf("%w; the request could not be taken back, so check the annotations %s and %s: %w", cause, v1.AnnotationRollback, v1.AnnotationSuspend, err)
	case wasSuspended:
		return fmt.Errorf("%w (the request is taken back, and it is suspended again)", cause)
	}
	return fmt.Errorf("%w (the request is taken back)", cause)
}
