package externalsecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/fair"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/retry"
	"inlay.dev/inlay/internal/schemas"
	"inlay.dev/inlay/internal/stores"
	"inlay.dev/inlay/pkg/targets"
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

// recordSync puts a successful sync into the next status.
func (p *pass) recordSync(read inputs, written result) {
	observed := targets.Observe(p.es, written.stored)
	p.recordIntact(written.stored, observed)
	p.status.Fingerprints.Inputs = p.inputsFingerprint(read, observed)
	p.status.SyncedResourceVersion, p.status.SyncPending = p.es.SyncVersion(), false
	p.status.RefreshTime = new(metav1.NewTime(p.start).Rfc3339Copy())
	p.setReady(written, &read)

	p.memory.update(p.key, func(memo *memo) { memo.refreshed = p.start })
	p.metrics.Synced(p.key, false)
	p.again, p.status.RenewalTime = time.Time{}, nil
	if p.schedule.interval > 0 {
		p.again = p.schedule.nextRefresh(p.slotAfter(p.start).start())
	}
	if renewal := p.renewal(); !renewal.IsZero() {
		// The status holds whole seconds. Rounded down, a kept value would not be due yet when this time came.
		p.status.RenewalTime = new(metav1.NewTime(renewal.Add(time.Second - 1).Truncate(time.Second)))
		p.again = sooner(p.again, p.status.RenewalTime.Time)
	}
}

// setReady describes a success. read is nil if no store was read.
func (p *pass) setReady(written result, read *inputs) {
	ref, target := p.es.TargetReference(), &p.es.Spec.Target
	reason, message := p.reason(v1.ReasonSecretSynced, v1.ReasonResourceSynced), ref.String()+" is synced"
	switch noData := read != nil && len(read.Data) == 0; {
	case target.Creation() == v1.CreationNone:
		message = "creationPolicy None writes no target"
	case written.action == targets.Await:
		reason, message = p.reason(v1.ReasonSecretMissing, v1.ReasonResourceMissing), ref.String()+" does not exist, and creationPolicy Merge does not create it"
	case noData && target.Deletion() == v1.DeletionDelete:
		reason, message = p.reason(v1.ReasonSecretDeleted, v1.ReasonResourceDeleted), "the stores gave no data, so "+ref.String()+" is deleted"
	case noData && target.Deletion() == v1.DeletionRetain:
		message = "the stores gave no data, so " + ref.String() + " is left as it is"
	}
	if read != nil && len(read.Missing) > 0 {
		var skipped []string
		for _, missing := range read.Missing {
			skipped = append(skipped, fmt.Sprintf("%s (%s)", missing.Path, missing.Key))
		}
		message += "; skipped, as not in the store: " + strings.Join(skipped, ", ")
	}
	p.status.Conditions = p.status.Conditions.WithReady(metav1.ConditionTrue, reason, kube.Message(message))
}

func (p *pass) reason(forSecret, forOthers string) string {
	if p.es.TargetReference().IsSecret() {
		return forSecret
	}
	return forOthers
}

// report writes the status if it has changed, and says when to come back.
func (p *pass) report(ctx context.Context, failure error) (reconcile.Result, error) {
	if failure != nil && ctx.Err() != nil && !p.delivered || errors.Is(failure, fair.ErrInterrupted) {
		// A sync that was cut short says nothing of the ExternalSecret.
		return reconcile.Result{}, nil
	}
	if errors.Is(failure, stores.ErrReplaced) {
		return reconcile.Result{RequeueAfter: time.Nanosecond}, nil
	}
	next := reconcile.Result{Priority: new(kube.PriorityPeriodic)}
	if failure != nil {
		next.RequeueAfter = p.recordFailure(ctx, failure)
	} else {
		p.memory.update(p.key, func(memo *memo) { memo.failures = 0 })
		if !p.again.IsZero() {
			next.RequeueAfter = max(time.Until(p.again), time.Nanosecond)
		}
	}

	p.status.ObservedGeneration = p.es.Generation
	p.metrics.Reconciled(p.key, p.status.Conditions.Ready().Status, p.start)
	if err := p.writeStatus(ctx); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return next, nil
}

// writeStatus outlasts a shutdown: a sync that is not recorded runs again, generators and all.
func (p *pass) writeStatus(ctx context.Context) error {
	var unwritten *v1.ExternalSecret
	defer func() { p.memory.update(p.key, func(memo *memo) { memo.unwritten = unwritten }) }()
	if equality.Semantic.DeepEqual(p.status, p.es.Status) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), statusTimeout)
	defer cancel()
	written, err := p.cluster.WriteSyncStatus(ctx, p.es, &p.status)
	if err != nil {
		unwritten = &v1.ExternalSecret{ObjectMeta: metav1.ObjectMeta{Namespace: p.es.Namespace, Name: p.es.Name, UID: p.es.UID}, Status: p.status}
		return err
	}
	p.memory.wrote(written)
	return nil
}

// recordFailure puts a failure into the next status, and gives the time until the retry.
func (p *pass) recordFailure(ctx context.Context, failure error) time.Duration {
	message := kube.Message(failure.Error())
	if before := p.es.Status.Conditions.Ready(); before.Message != message || p.status.ObservedGeneration != p.es.Generation {
		log.FromContext(ctx).Info("sync failed", "cause", message)
		p.cluster.Events.Event(p.es, corev1.EventTypeWarning, v1.EventUpdateFailed, message)
	}
	p.status.Conditions = p.status.Conditions.WithReady(metav1.ConditionFalse, p.reason(v1.ReasonSecretSyncedError, v1.ReasonResourceSyncedError), message)
	p.metrics.Synced(p.key, true)

	delay, longest := cmp.Or(p.options.FirstRetry, firstRetry), longestRetry
	if p.schedule.interval > 0 {
		longest = min(longest, p.schedule.interval)
	}
	if errors.Is(failure, kube.ErrUnknownKind) || errors.Is(failure, schemas.ErrNotPublished) {
		if delay = firstKindRetry; p.cluster.Namespace != "" {
			longest = longestUnwatchedKindRetry
		}
	}
	// A retry needs a read from after this failure: the same values would fail the same way.
	failures := p.memory.update(p.key, func(memo *memo) { memo.failures++; memo.woken = time.Now() }).failures
	for range failures - 1 {
		if delay *= 2; delay >= longest {
			break
		}
	}
	if held, is := errors.AsType[retry.HeldBack](failure); is {
		return max(time.Until(held.Until), time.Nanosecond)
	}
	return min(delay, longest)
}
