// Package rollout restarts the workloads that depend on a Secret or ConfigMap when its content changes. An object is tracked
// if it has a mark, or if a workload asks for it with Stakater Reloader's annotations. No other object is ever read.
//
// It works on one namespace at a time, so that changes which land together share a restart. A copy has its source's mark and
// is judged by itself, which is why a restart never comes before the copy. What has been seen, and which restarts are still queued,
// is stored in the controller's own namespace: it outlives both the process and the objects.
package rollout

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

const (
	defaultQuiet = 2 * time.Second
	// longestWait bounds, in quiet periods, how long a namespace that never rests puts its restarts off.
	longestWait = 5

	firstRetry, longestRetry = 50 * time.Millisecond, time.Minute
	passTimeout              = 5 * time.Minute
	fieldManager             = "inlay-rollout"
)

// Options configures the controller.
type Options struct {
	// Home is the controller's own namespace, which holds the namespaces' states and the fingerprint key.
	Home       string
	Concurrent int
	// Quiet is how long a namespace's tracked objects must rest before their changes are acted on. By default, two seconds.
	Quiet   time.Duration
	Metrics prometheus.Registerer
	// ReloaderAnnotations makes it serve Stakater Reloader's annotations and Argo Rollouts, for which it watches all workloads.
	ReloaderAnnotations bool
}

type reconciler struct {
	cluster     *kube.Cluster
	workloads   workloadClient
	subscribers subscribers
	options     Options
	activity    activity
	recordStore recordStore

	restarts *prometheus.CounterVec
	pending  *prometheus.GaugeVec
}

// Add adds the controller to the cluster's manager.
func Add(ctx context.Context, cluster *kube.Cluster, options Options) error {
	workloads, err := newWorkloadClient(cluster)
	if err != nil {
		return err
	}
	options.Quiet = cmp.Or(options.Quiet, defaultQuiet)
	metrics := promauto.With(options.Metrics)
	r := &reconciler{
		cluster: cluster, workloads: workloads, options: options,
		subscribers: subscribers{byNamespace: map[string]map[string]*summary{}},
		activity:    activity{quiet: options.Quiet, byNamespace: map[string]*burst{}, seen: map[v1.ObjectReference]time.Time{}},
		recordStore: recordStore{configMaps: cluster.Core.ConfigMaps(options.Home), secrets: cluster.Core.Secrets(options.Home)},
		restarts: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "inlay_rollout_restarts_total", Help: "Attempts to restart a workload.",
		}, []string{"kind", "status"}),
		pending: metrics.NewGaugeVec(prometheus.GaugeOpts{
			Name: "inlay_rollout_pending_restarts", Help: "How many workloads are owed a restart that has failed so far.",
		}, []string{"namespace"}),
	}

	sources := []source.Source{source.Func(r.wakeOnlyNamespace)}
	for _, kind := range kube.KeyValueKinds {
		cached := kube.Metadata(corev1.SchemeGroupVersion.WithKind(kind))
		if err := cluster.GetFieldIndexer().IndexField(ctx, cached, markIndex, indexByMark); err != nil {
			return err
		}
		sources = append(sources, cluster.Changes(cached, func(queue kube.Queue, change kube.Change) { r.objectChanged(queue, kind, change) }))
	}
	if options.ReloaderAnnotations {
		watches, err := r.watchWorkloads()
		if err != nil {
			return err
		}
		sources = append(sources, source.Func(func(_ context.Context, queue kube.Queue) error { return r.followWorkloads(watches, queue) }))
		pauses := source.Func(func(_ context.Context, queue kube.Queue) error { return followPauses(watches[deploymentKind], queue) })
		if err := r.run("rollout-pause", reconcile.Func(r.endPause), pauses); err != nil {
			return err
		}
	}
	return r.run("rollout", r, sources...)
}

func (r *reconciler) run(name string, work reconcile.Reconciler, sources ...source.Source) error {
	added, err := controller.New(name, r.cluster.Manager, controller.Options{
		Reconciler: work, MaxConcurrentReconciles: r.options.Concurrent, ReconciliationTimeout: passTimeout,
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, longestRetry),
	})
	if err != nil {
		return err
	}
	return kube.Watch(added, sources)
}
