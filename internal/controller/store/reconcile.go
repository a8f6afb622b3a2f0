package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/suspension"
	"inlay.dev/inlay/pkg/providers"
)

const (
	checkTimeout     = time.Minute
	shortestInterval = time.Second
)

type reconciler struct {
	cluster    *kube.Cluster
	pool       *stores.Pool
	options    Options
	kind       string
	metrics    *metrics.Kind
	retries    workqueue.TypedRateLimiter[reconcile.Request]
	dependents kube.Dependents[reconcile.Request]
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	start := time.Now()
	ref := v1.ObjectReference{Kind: r.kind, Namespace: request.Namespace, Name: request.Name}
	store, err := r.cluster.Store(ctx, ref)
	if apierrors.IsNotFound(err) || err == nil && !stores.Serves(r.options.Class, store.StoreSpec().Controller) {
		r.pool.Forget(ref)
		r.dependents.Set(request)
		r.cluster.FollowFluxSource(ctx, ref, nil)
		r.retries.Forget(request)
		r.metrics.Forget(request.NamespacedName)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	r.dependents.Set(request, stores.Dependencies(store, store.GetNamespace())...)

	r.cluster.FollowFluxSource(ctx, ref, r.pool.Contents(store, store.GetNamespace()))
	suspended := suspension.Find(store)
	if suspended != nil {
		// This ends its probes and the renewal of its logins, in every shard.
		r.pool.Forget(ref)
	}
	if !r.cluster.InShard(store) {
		r.metrics.Forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if suspended != nil {
		return reconcile.Result{}, r.reportSuspension(ctx, store, suspended, start)
	}
	next, health := r.interval(store)
	if health == nil {
		health = r.check(ctx, store)
	}
	if ctx.Err() != nil || errors.Is(health, fairqueue.ErrInterrupted) {
		// A check that was cut short says nothing of the store.
		return reconcile.Result{}, nil //nolint:nilerr // nothing is left to retry
	}
	conditions, err := r.report(ctx, store, health)
	r.metrics.Reconciled(request.NamespacedName, conditions, start)
	if err != nil {
		return reconcile.Result{}, err
	}

	if conditions.Ready().Status == metav1.ConditionTrue {
		r.retries.Forget(request)
	} else if !errors.Is(health, stores.ErrUnsupported) {
		next = r.retries.When(request)
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

func (r *reconciler) check(ctx context.Context, store v1.Store) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return fairqueue.Wait(ctx, func(ctx context.Context) error { return r.pool.Check(ctx, store) })
}

func (r *reconciler) interval(store v1.Store) (time.Duration, error) {
	var interval time.Duration
	if written := store.StoreSpec().RefreshInterval; written != nil {
		text := written.String()
		if _, err := strconv.Atoi(text); err == nil {
			text += "s"
		}
		var err error
		if interval, err = v1.Duration(text).Or(0); err != nil {
			return 0, fmt.Errorf("spec.refreshInterval: %w", err)
		}
	}
	return max(cmp.Or(interval, r.options.Interval), shortestInterval), nil
}

// report writes the status, and an Event, if the check's outcome is news.
func (r *reconciler) report(ctx context.Context, store v1.Store, health error) (v1.Conditions, error) {
	ready, eventType, reason, message := metav1.ConditionTrue, corev1.EventTypeNormal, v1.ReasonStoreValid, "store validated"
	if errors.Is(health, providers.ErrCannotCheck) {
		reason, message = v1.ReasonStoreValidationUnknown, kube.Message(health.Error())
	} else if health != nil {
		ready, eventType, reason, message = metav1.ConditionFalse, corev1.EventTypeWarning, v1.ReasonInvalidProviderConfig, kube.Message(health.Error())
	}

	before := store.StoreStatus()
	status := v1.SecretStoreStatus{
		ObservedGeneration: store.GetGeneration(),
		Conditions:         suspension.Settle(suspension.Set(r.cluster.Events, store, before.Conditions, nil)).WithReady(ready, reason, message),
		Capabilities:       "ReadOnly",
	}
	if r.pool.CheckWrites(store) == nil {
		status.Capabilities = "ReadWrite"
	}
	if equality.Semantic.DeepEqual(*before, status) {
		return status.Conditions, nil
	}
	r.cluster.Events.Event(store, eventType, reason, message)
	return status.Conditions, kube.WriteStatus(ctx, r.cluster.GetClient(), store.DeepCopyObject().(client.Object), status)
}

// reportSuspension leaves the outcome of the last check as it is.
func (r *reconciler) reportSuspension(ctx context.Context, store v1.Store, suspended *v1.Condition, start time.Time) error {
	status := *store.StoreStatus()
	status.Conditions = suspension.Set(r.cluster.Events, store, status.Conditions, suspended)
	r.metrics.Reconciled(client.ObjectKeyFromObject(store), status.Conditions, start)
	if equality.Semantic.DeepEqual(*store.StoreStatus(), status) {
		return nil
	}
	return kube.WriteStatus(ctx, r.cluster.GetClient(), store.DeepCopyObject().(client.Object), status)
}
