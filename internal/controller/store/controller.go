// Package store checks SecretStores and ClusterSecretStores, and reports their health.
package store

import (
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/metrics"
	"inlay.dev/inlay/internal/stores"
)

// A store that turns Ready wakes its ExternalSecrets, so the longest wait also bounds their recovery from an outage.
const (
	firstRetry   = time.Second
	longestRetry = 30 * time.Second
)

// Options configures the controller.
type Options struct {
	// Class is the controller class whose stores are served.
	Class string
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
	checker, err := controller.New(strings.ToLower(kind), cluster.Manager, controller.Options{Reconciler: r, MaxConcurrentReconciles: options.Concurrent})
	if err != nil {
		return err
	}

	wake := func(queue kube.Queue, object v1.ObjectReference) {
		for _, request := range r.dependents.Of(object) {
			queue.Add(request)
		}
	}
	specs := cluster.Changes(empty, func(queue kube.Queue, change kube.Change) {
		if change.SpecChanged() {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(change.Object())})
		}
	})
	return kube.Watch(checker, append(cluster.CoreChanges(wake), cluster.FluxSourceChanges(wake), specs))
}
