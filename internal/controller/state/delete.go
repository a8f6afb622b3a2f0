package state

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	datapiov1 "inlay.dev/inlay/api/datapio/v1"
)

const (
	quietTime  = 200 * time.Millisecond
	gatherTime = 800 * time.Millisecond
)

// keepDeleting deletes in batches, each once its size is known.
func (s *session) keepDeleting(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.results.work:
		case <-s.budget.nextRelease():
			s.report.stale.raise()
		}
		if s.rule.DryRun || s.hold.Load() != nil {
			continue
		}
		gather(ctx, s.results.work)
		s.deleteAll(ctx, s.results.takeConfirmed())
		s.results.awaitAnswers(ctx, s.budget.used())
		s.deletePending(ctx)
	}
}

// gather waits for a burst of offenders to end, so that they meet the limit on deletions together.
func gather(ctx context.Context, work signal) {
	for range gatherTime / quietTime {
		if !sleep(ctx, quietTime) || !work.lower() {
			return
		}
	}
}

// deletePending deletes all that are pending, or holds the rule. It records them in the status first: a crash then cannot lose the count,
// and the write fails if the rule has changed, even before the watch says so.
func (s *session) deletePending(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	batch, held := s.results.takePendingDeletes(s.budget.used())
	if held != nil {
		s.hold.Store(held)
		s.report.stale.raise()
	}
	if len(batch) == 0 {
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
	if survivors := s.deleteAll(ctx, batch); survivors > 0 {
		s.budget.refund(survivors)
		s.report.stale.raise()
	}
}

// deleteAll gives the number of objects that are known to have survived.
func (s *session) deleteAll(ctx context.Context, batch []objectVersion) int {
	var gone atomic.Int64
	workqueue.ParallelizeUntil(ctx, s.options.Concurrent, len(batch), func(i int) {
		if s.delete(ctx, batch[i]) {
			gone.Add(1)
		}
	})
	return len(batch) - int(gone.Load())
}

// delete reports whether the object is, or may be, gone.
func (s *session) delete(ctx context.Context, target objectVersion) bool {
	err := s.objects.Namespace(target.key.Namespace).Delete(ctx, target.key.Name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &target.uid, ResourceVersion: &target.version},
		// As kubectl does. The API's default would leave a Job's pods behind.
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err == nil {
		s.succeeded(ctx, actionDelete, datapiov1.EventDeleted, target)
		return true
	}
	return s.refused(ctx, actionDelete, datapiov1.EventDeleted, target, nil, err)
}

// hadNoEffect reports whether a failed write is known to have had no effect. One that timed out can still take place.
func hadNoEffect(err error, unchanged bool) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || status.ErrStatus.Code == http.StatusGatewayTimeout {
		return false
	}
	// An admission webhook that is down gives the same code as a failure in the middle of the write.
	return status.ErrStatus.Code < http.StatusInternalServerError || unchanged
}
