// Package replication copies Secrets and ConfigMaps to the namespaces that their annotations name.
//
// The objects of one kind and name, in all namespaces, are a group. Reconciling a group chooses its sources, from the cache alone,
// and queues its places. A place is one namespace's object of that name. Each is written, retried and backed off by itself.
package replication

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	rules "inlay.dev/inlay/internal/replication"
)

const (
	// nameIndex finds the candidates and copies of a name. Other objects are not in it.
	nameIndex = "replication"
	// placeTimeout allows for a few requests that each wait for an admission webhook.
	placeTimeout = time.Minute
	// namespaceShare is the part of the workers that one namespace can keep waiting.
	namespaceShare = 4
)

// Options configures the controller.
type Options struct {
	// Home is the controller's own namespace. It holds the record of leftovers, and no copy there may take a name that starts with "inlay-".
	Home string
	// SourceNamespaces are the only ones whose objects are copied. If it is empty, all are.
	SourceNamespaces []string
	// TokenSecrets allows copies of the cluster's own credentials.
	TokenSecrets bool
	Concurrent   int
	Metrics      prometheus.Registerer
}

// request names a place or, with no namespace, a group.
type request = v1.ObjectReference

type queue = workqueue.TypedRateLimitingInterface[request]

func groupOf(place request) request { return request{Kind: place.Kind, Name: place.Name} }

func within(group request, namespace string) request {
	group.Namespace = namespace
	return group
}

type reconciler struct {
	cluster     *kube.Cluster
	options     Options
	queue       queue
	groups      groups
	workerLimit workerLimit
	leftovers   leftovers
	writes      *prometheus.CounterVec
}

// Add adds the controller to the manager of a cluster that is seen whole.
func Add(ctx context.Context, cluster *kube.Cluster, options Options) error {
	r := &reconciler{cluster: cluster, options: options, groups: groups{byName: map[request]*group{}}}
	r.workerLimit = workerLimit{limit: max(1, options.Concurrent/namespaceShare), busy: map[string]int{}, waiting: map[string][]request{}}
	r.leftovers.configMaps = cluster.Core.ConfigMaps(options.Home)
	r.registerMetrics()
	replicator, err := controller.NewTyped("replication", cluster.Manager, controller.TypedOptions[request]{
		Reconciler: r, MaxConcurrentReconciles: options.Concurrent, ReconciliationTimeout: placeTimeout, LogConstructor: r.logger,
		NewQueue: func(name string, limiter workqueue.TypedRateLimiter[request]) queue {
			r.queue = workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[request]{Name: name})
			return r.queue
		},
	})
	if err != nil {
		return err
	}

	sources := []source.TypedSource[request]{r.changes(kube.NamespaceKind, r.namespaceChanged)}
	for _, kind := range kube.KeyValueKinds {
		if err := cluster.GetFieldIndexer().IndexField(ctx, metadataOf(kind), nameIndex, indexByName); err != nil {
			return err
		}
		sources = append(sources, r.changes(kind, func(change kube.Change) { r.objectChanged(kind, change) }))
	}
	for _, changes := range sources {
		if err := replicator.Watch(changes); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciler) Reconcile(ctx context.Context, asked request) (reconcile.Result, error) {
	if ctx.Err() != nil {
		// The queue is being drained for a shutdown.
		return reconcile.Result{}, nil
	}
	if asked.Namespace == "" {
		return reconcile.Result{}, r.reconcileGroup(ctx, asked)
	}
	if !r.workerLimit.take(asked) {
		return reconcile.Result{}, nil
	}
	defer r.workerLimit.release(asked.Namespace, r.queue.Add)

	return r.reconcilePlace(ctx, asked)
}

func (r *reconciler) maySend(namespace string) bool {
	return len(r.options.SourceNamespaces) == 0 || slices.Contains(r.options.SourceNamespaces, namespace)
}

func (r *reconciler) logger(asked *request) logr.Logger {
	logger := r.cluster.GetLogger().WithValues("controller", "replication")
	if asked == nil {
		return logger
	}
	return logger.WithValues("kind", asked.Kind, "namespace", asked.Namespace, "name", asked.Name)
}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return kube.Metadata(corev1.SchemeGroupVersion.WithKind(kind))
}

func indexByName(object client.Object) []string {
	if rules.HasSpec(object) || originOf(object) != "" {
		return []string{object.GetName()}
	}
	return nil
}
