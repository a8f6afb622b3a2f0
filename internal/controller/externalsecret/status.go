package externalsecret

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/kube/schemas"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/stores"
)

const (
	statusTimeout = 10 * time.Second
	firstRetry    = time.Second
	longestRetry  = 5 * time.Minute
	// A kind is served, and its schema published, a moment after the CRD's last change wakes us.
	firstKindRetry = 100 * time.Millisecond
	// With --namespace no CRD is watched, and only a retry notices one.
	longestUnwatchedKindRetry = 1500 * time.Millisecond
)

func (p *pass) reason(forSecret, forOthers string) string {
	if p.es.TargetReference().IsSecret() {
		return forSecret
	}
	return forOthers
}

// report writes the status if it has changed, and says when to come back.
func (p *pass) report(ctx context.Context, failure error) (reconcile.Result, error) {
	if failure != nil && ctx.Err() != nil && !p.delivered || errors.Is(failure, fairqueue.ErrInterrupted) {
		// A sync that was cut short says nothing of the ExternalSecret.
		return reconcile.Result{}, nil
	}
	if errors.Is(failure, stores.ErrReplaced) || errors.Is(failure, errChangedMeanwhile) {
		return reconcile.Result{RequeueAfter: time.Nanosecond}, nil
	}
	if errors.Is(failure, errAwaitsPush) {
		return reconcile.Result{RequeueAfter: pushRetry}, nil
	}
	again := p.decision.again
	if failure != nil {
		again = p.recordFailure(ctx, failure)
	} else if p.decision.action != wait {
		p.attempts.failure.count = 0
	}
	next := reconcile.Result{Priority: new(kube.PriorityPeriodic)}
	if !again.IsZero() {
		next.RequeueAfter = max(time.Until(again), time.Nanosecond)
	}

	if p.status.ObservedVersion = p.syncVersion; !p.isSuspended {
		p.status.ObservedGeneration = p.es.Generation
	}
	p.metrics.Reconciled(p.key, &p.status, p.schedule, p.attempts.refreshed, p.start)
	if err := p.writeStatus(ctx); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	p.attempts.heeded = p.signals.storeChanged
	return next, nil
}

// writeStatus outlasts a shutdown: a sync that is not recorded runs again.
func (p *pass) writeStatus(ctx context.Context) error {
	p.attempts.unwritten = nil
	if !p.needsWrite() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statusTimeout)
	defer cancel()
	written, err := p.cluster.WriteSyncStatus(ctx, p.es, &p.status)
	if err != nil {
		p.attempts.unwritten = p.status.DeepCopy()
		return err
	}
	p.memo.wrote(written)
	return nil
}

// recordFailure puts a failure into the next status, and gives the time of the retry.
func (p *pass) recordFailure(ctx context.Context, cause error) time.Time {
	message, reason, event := kube.Message(cause.Error()), p.reason(v1.ReasonSecretSyncedError, v1.ReasonResourceSyncedError), v1.EventUpdateFailed
	if _, held := errors.AsType[heldError](cause); held {
		reason, event = v1.ReasonHeld, v1.ReasonHeld
	} else if _, ofRollback := errors.AsType[rollbackError](cause); ofRollback {
		reason, event = v1.ReasonRollbackFailed, v1.ReasonRollbackFailed
	}
	expiry := timeOrZero(first(p.status.LastSync, func(values v1.GeneratedValues) *metav1.Time { return values.ExpiryTime }))
	// The cause may be that very end.
	if ended := expiry.UTC().Format(time.RFC3339); !expiry.IsZero() && !expiry.After(time.Now()) && !strings.Contains(message, "ended at "+ended) {
		message += "; the generated credential in the target expired at " + ended
	}
	if before := p.stored.Conditions.Ready(); before.Message != message || p.status.ObservedGeneration != p.es.Generation {
		log.FromContext(ctx).Info("sync failed", "reason", reason, "cause", message)
		p.cluster.Events.Event(p.es, corev1.EventTypeWarning, event, message)
	}
	p.status.Conditions = p.status.Conditions.WithReady(metav1.ConditionFalse, reason, message)
	p.metrics.Synced(p.key, true)

	last, now := p.attempts.failure, time.Now()
	next := failure{count: last.count + 1, began: p.start, ended: now, syncVersion: p.syncVersion, targetVersion: p.live.version(), refused: p.refused}
	if p.live == nil && p.target != nil {
		next.targetVersion = p.watchedVersion(ctx)
	}
	if last.syncVersion != p.syncVersion || p.signals.dependencyChanged.After(last.began) {
		next.count = 1
	}
	next.retryAt = now.Add(p.retryDelay(cause, next.count))
	if expiry.After(now) {
		// Then the condition must say so.
		next.retryAt = kube.Sooner(next.retryAt, expiry)
	}
	if held, is := errors.AsType[storehttp.ThrottledError](cause); is {
		next.retryAt = held.Until
	}
	p.attempts.failure = next
	return next.retryAt
}

func (p *pass) retryDelay(cause error, failures int) time.Duration {
	delay, longest := cmp.Or(p.options.FirstRetry, firstRetry), longestRetry
	if p.schedule.Interval > 0 {
		longest = min(longest, p.schedule.Interval)
	}
	if errors.Is(cause, kube.ErrUnknownKind) || errors.Is(cause, schemas.ErrNotPublished) {
		if delay = firstKindRetry; p.cluster.Namespace != "" {
			longest = longestUnwatchedKindRetry
		}
	}
	return retryablehttp.DefaultBackoff(delay, longest, failures-1, nil)
}
