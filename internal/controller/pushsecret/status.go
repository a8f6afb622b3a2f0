package pushsecret

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/missing"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/suspension"
)

const (
	statusTimeout            = 10 * time.Second
	firstRetry, longestRetry = time.Second, 5 * time.Minute
	// shortRetry follows a race, until the cache has what won it.
	shortRetry = 100 * time.Millisecond
)

var (
	// errChangedMeanwhile starts a reconcile over, without counting as a failure.
	errChangedMeanwhile = errors.New("an object changed during the push")
	errOperatorsCRD     = errors.New("the PushSecret CRD drops Inlay's part of the status; install Inlay's CRDs")
)

// recordPush notes that the stores have what the spec asks for.
func (p *pass) recordPush(d due) {
	status := &p.status
	if d.refresh {
		status.RefreshTime = new(metav1.NewTime(p.start).Rfc3339Copy())
	}
	if output := p.memo.generated; d.action == replace || p.ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists {
		if status.RenewalTime, status.ExpiryTime = nil, nil; output != nil && d.action == replace && !output.renewal.IsZero() {
			status.RenewalTime, status.ExpiryTime = new(metav1.NewTime(output.renewal)), new(metav1.NewTime(output.expiry).Rfc3339Copy())
		}
	}
	d.next.Time, d.next.Unmatched = status.RefreshTime, p.unmatched
	status.LastPush, status.SyncedResourceVersion, status.PushPending = &d.next, p.ps.SyncVersion(), false
	status.Regenerated = status.Regenerated.With(p.ps.Annotations[v1.AnnotationRegenerate])
	p.pushed = true
	if d.action == rest && status.Conditions.Ready().Status == metav1.ConditionTrue && !isSynced(status.Conditions.Ready().Message) {
		p.note = status.Conditions.Ready().Message
	}
}

// report writes the status if it has changed, and says when to come back.
func (p *pass) report(ctx context.Context, failure error) (reconcile.Result, error) {
	switch {
	case errors.Is(failure, stores.ErrReplaced) || errors.Is(failure, errChangedMeanwhile) || failure != nil && ctx.Err() != nil:
		// This says nothing of the PushSecret, but what it has done so far must be recorded.
		p.again = time.Now().Add(shortRetry)
		p.memo.recheck.Store(true)
	case failure != nil:
		p.recordFailure(ctx, failure)
		p.status.ObservedVersion = p.ps.SyncVersion()
	default:
		if p.status.ObservedVersion = p.ps.SyncVersion(); p.ps.DeletionTimestamp == nil && !p.isSuspended {
			p.recordSuccess()
		}
	}
	p.status.DeletedSources = slices.DeleteFunc(p.status.DeletedSources, func(source pushv1.DeletedSource) bool { return time.Since(source.Time.Time) >= missing.Window })
	p.metrics.Reconciled(p.key, &p.status, p.interval, p.start)
	if err := p.writeStatus(ctx); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if p.pushed {
		p.memo.dropGenerated(ctx)
		if err := p.dropInherited(ctx); err != nil {
			return reconcile.Result{}, err
		}
	}
	next := reconcile.Result{Priority: new(kube.PriorityPeriodic)}
	if !p.again.IsZero() {
		next.RequeueAfter = max(time.Until(p.again), time.Nanosecond)
	}
	return next, nil
}

// These messages are External Secrets Operator's.
const (
	synced        = "PushSecret synced successfully"
	unchanged     = ". Existing secrets in providers unchanged."
	sourceDeleted = "source secret deleted; provider secrets cleaned up"
)

func isSynced(message string) bool { return message == synced || message == synced+unchanged }

func (p *pass) recordSuccess() {
	status := &p.status
	if p.memo.failures = 0; status.Hold != nil {
		status.Hold, status.Confirmed = nil, status.Confirmed.With(p.ps.Annotations[v1.AnnotationConfirm])
	}
	ready, eventType, reason, message := metav1.ConditionTrue, corev1.EventTypeNormal, pushv1.ReasonSynced, synced
	switch secret := p.ps.Spec.Selector.Secret; {
	case p.note != "":
		eventType, message = corev1.EventTypeWarning, p.note
	case secret == nil || len(p.sourceNames) > 0 || !p.hasSearched:
		if p.ps.Spec.UpdatePolicy == pushv1.UpdateIfNotExists {
			message += unchanged
		}
	case slices.ContainsFunc(status.Entries, isObsolete):
		ready, reason, message = metav1.ConditionFalse, pushv1.ReasonErrored, sourceError(errors.New("the Secret has gone, and its entries are about to be deleted")).Error()
	default:
		ready, reason, message = metav1.ConditionFalse, pushv1.ReasonSourceDeleted, sourceDeleted
	}
	if p.wrote || status.Conditions.Ready().Message != message {
		p.cluster.Events.Event(p.ps, eventType, reason, message)
	}
	status.Conditions = suspension.Settle(status.Conditions).WithReady(ready, reason, message)
	if status.RenewalTime != nil {
		p.again = kube.Sooner(p.again, status.RenewalTime.Time)
	}
	if p.interval > 0 {
		p.again = kube.Sooner(p.again, nextRefresh(status, p.interval, p.start))
	}
}

func (p *pass) recordFailure(ctx context.Context, cause error) {
	message, reason := kube.Message(cause.Error()), pushv1.ReasonErrored
	if _, held := errors.AsType[heldError](cause); held {
		reason = v1.ReasonHeld
	}
	if p.status.Conditions.Ready().Message != message {
		log.FromContext(ctx).Info("push failed", "reason", reason, "cause", message)
		p.cluster.Events.Event(p.ps, corev1.EventTypeWarning, reason, message)
		p.memo.failures = 0
	}
	p.status.Conditions = p.status.Conditions.WithReady(metav1.ConditionFalse, reason, message)
	longest := longestRetry
	if p.interval > 0 {
		longest = min(longest, p.interval)
	}
	retry := time.Now().Add(retryablehttp.DefaultBackoff(firstRetry, longest, p.memo.failures, nil))
	if throttled, is := errors.AsType[storehttp.ThrottledError](cause); is {
		retry = throttled.Until
	}
	p.memo.failures, p.again = p.memo.failures+1, kube.Sooner(p.again, retry)
}

// writeStatus outlasts a shutdown: an entry that is not recorded is never deleted.
func (p *pass) writeStatus(ctx context.Context) error {
	p.status.ObservedGeneration, p.status.SyncedPushSecrets = p.ps.Generation, push.ListOf(p.status.Entries)
	if !p.needsWrite() {
		p.memo.unwritten = p.status.RefreshTime
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statusTimeout)
	defer cancel()
	written := &pushv1.PushSecret{ObjectMeta: metav1.ObjectMeta{Namespace: p.ps.Namespace, Name: p.ps.Name, UID: p.ps.UID}}
	if err := kube.WriteStatus(ctx, p.cluster.GetClient(), written, p.status); err != nil {
		return err
	}
	// The rest of this reconcile is still for the spec that it began with.
	p.memo.written, p.memo.unwritten, p.ps = written, nil, new(*p.ps)
	if p.ps.Status = written.Status; written.Status.ObservedGeneration == 0 {
		return errOperatorsCRD
	}
	return nil
}
