// Package store checks SecretStores and ClusterSecretStores, and reports their health.
package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/stores"
	"inlay.dev/inlay/internal/secrets/suspension"
)

const (
	firstRetry   = time.Second
	longestRetry = 30 * time.Second
)

// checkAfterFailure gathers the failures of many reads into one check.
const checkAfterFailure = 2 * time.Second

// Options configures the controller.
type Options struct {
	// Class is the controller class whose stores are served.
	Class stores.Class
	// Interval is the time between checks of a store that names none.
	Interval   time.Duration
	Concurrent int
	Metrics    prometheus.Registerer
}

// Add adds a controller for each kind of store to the cluster's manager.
func Add(cluster *kube.Cluster, pool *stores.Pool, options Options) error {
	var failures []error
	for _, empty := range cluster.StoreKinds() {
		failures = append(failures, addKind(cluster, pool, options, empty))
	}
	return errors.Join(failures...)
}

func addKind(cluster *kube.Cluster, pool *stores.Pool, options Options, empty v1.Store) error {
	kind := empty.Reference().Kind
	r := &reconciler{
		cluster: cluster, pool: pool, options: options, kind: kind,
		metrics: metrics.NewKind(options.Metrics, kind),
		retries: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, longestRetry),
	}
	lanes := &fairqueue.Lanes{Reconciler: r, Width: options.Concurrent}
	checker, err := lanes.Controller(strings.ToLower(kind), cluster.Manager)
	if err != nil {
		return err
	}

	wake := func(queue kube.Queue, object v1.ObjectReference) {
		for _, request := range r.dependents.Of(object) {
			lanes.Interrupt(request)
			queue.Add(request)
		}
	}
	specs := cluster.Changes(empty, func(queue kube.Queue, change kube.Change) {
		if change.SpecChanged() || suspension.Changed(change) || cluster.InShard(change.Before) != cluster.InShard(change.After) {
			request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(change.Object())}
			lanes.Interrupt(request)
			queue.Add(request)
		}
	})
	return kube.Watch(checker, append(cluster.CoreChanges(wake), cluster.FluxSourceChanges(wake), specs, source.Func(r.followFailures)))
}

// followFailures checks a Ready store soon after a read of it fails, and any store when its probe is answered.
func (r *reconciler) followFailures(ctx context.Context, queue kube.Queue) error {
	r.pool.Resumed.Listen(func(ref v1.ObjectReference) {
		if ref.Kind == r.kind {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}})
		}
	})
	r.pool.Failed.Listen(func(ref v1.ObjectReference) {
		if ref.Kind != r.kind {
			return
		}
		if store, err := r.cluster.Store(ctx, ref); err == nil && store.StoreStatus().Conditions.Ready().Status == metav1.ConditionTrue {
			queue.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(store)}, checkAfterFailure)
		}
	})
	return nil
}
