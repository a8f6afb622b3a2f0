// Package pushsecret keeps the entries of each PushSecret in its stores, and deletes them when its policy says so.
// internal/secrets/push has the rules for one secret in a store.
package pushsecret

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/kube/fairqueue"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/internal/secrets/metrics"
	"inlay.dev/inlay/internal/secrets/missing"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/stores"
)

// Options configures the controller.
type Options struct {
	Class      stores.Class
	Concurrent int
	// Delimiters serve templates that name none.
	Delimiters     v1.Delimiters
	Generators     generators.List
	FingerprintKey fingerprint.Key
	Metrics        prometheus.Registerer
	// Grace is how long a deletion waits for a source to come back, or for another PushSecret to take the entry. By default, 5 s.
	Grace time.Duration
}

type reconciler struct {
	cluster  *kube.Cluster
	pool     *stores.Pool
	options  Options
	pipeline pipeline.Pipeline
	metrics  *metrics.PushSecrets
	memory   memory
	claims   claims
	locks    placeLocks
	deleted  missing.Counter
	needs    kube.Dependents[types.NamespacedName]
}

// Add adds the controller, and the one for the finalizers of stores, to the cluster's manager.
func Add(cluster *kube.Cluster, pool *stores.Pool, options Options) error {
	r := &reconciler{cluster: cluster, pool: pool, options: options, metrics: metrics.NewPushSecrets(options.Metrics)}
	r.pipeline = pipeline.Pipeline{Environment: pipeline.Cluster{Cluster: cluster, Pool: pool}, Generators: options.Generators, Delimiters: options.Delimiters}
	if _, err := cluster.GetRESTMapper().RESTMapping(pushv1.GroupVersion.WithKind(pushv1.PushSecretKind).GroupKind()); err != nil {
		return err
	}
	if _, err := cluster.GetCache().GetInformer(context.Background(), &v1.ExternalSecret{}, cache.BlockUntilSynced(false)); err != nil {
		return err
	}
	lanes := &fairqueue.Lanes{Reconciler: r, PlaceOf: r.placeOf, Width: options.Concurrent}
	pusher, err := lanes.Controller("pushsecret", cluster.Manager)
	if err != nil {
		return err
	}
	return errors.Join(kube.Watch(pusher, r.sources()), addStoreFinalizers(cluster, options.Class))
}

// placeOf puts a PushSecret in one lane with those that name the same stores.
func (r *reconciler) placeOf(ctx context.Context, request reconcile.Request) fairqueue.Place {
	ps := &pushv1.PushSecret{}
	if r.cluster.GetCache().Get(ctx, request.NamespacedName, ps, client.UnsafeDisableDeepCopy) != nil {
		return fairqueue.Place{}
	}
	var lane string
	for _, ref := range ps.Spec.SecretStoreRefs {
		lane += fmt.Sprint(ref.Reference(ps.Namespace), metav1.FormatLabelSelector(ref.LabelSelector))
	}
	return fairqueue.Place{Lane: lane}
}

// sources are all that wakes a PushSecret. To wake one is cheap: it reaches no store unless a push is due.
func (r *reconciler) sources() []source.Source {
	sources := append(r.cluster.CoreChanges(r.objectChanged),
		r.cluster.Changes(&pushv1.PushSecret{}, r.pushSecretChanged),
		source.Func(func(_ context.Context, queue kube.Queue) error {
			r.pool.Resumed.Listen(func(store v1.ObjectReference) { r.objectChanged(queue, store) })
			r.claims.listen(func(key types.NamespacedName) {
				r.memory.of(key).recheck.Store(true)
				queue.Add(reconcile.Request{NamespacedName: key})
			})
			return nil
		}),
	)
	watch := func(kind string, empty client.Object) {
		sources = append(sources, r.cluster.Changes(empty, func(queue kube.Queue, change kube.Change) {
			if change.SpecChanged() || change.MetadataChanged() {
				r.objectChanged(queue, change.Reference(kind))
			}
		}))
	}
	for _, empty := range r.cluster.StoreKinds() {
		watch(empty.Reference().Kind, empty)
	}
	for kind, empty := range r.options.Generators.Objects() {
		if kind != v1alpha1.ClusterGeneratorKind || r.cluster.Namespace == "" {
			watch(kind, empty)
		}
	}
	if r.cluster.Namespace == "" {
		watch(kube.NamespaceKind, kube.NamespaceMetadata())
	}
	return sources
}

// objectChanged also wakes those who select objects of the kind, and so depend on a reference with no name.
func (r *reconciler) objectChanged(queue kube.Queue, object v1.ObjectReference) {
	for _, key := range append(r.needs.Of(object), r.needs.Of(v1.ObjectReference{Kind: object.Kind, Namespace: object.Namespace})...) {
		kube.Enqueue(queue, reconcile.Request{NamespacedName: key}, kube.PriorityWoken)
	}
}

func (r *reconciler) pushSecretChanged(queue kube.Queue, change kube.Change) {
	ps := change.Object().(*pushv1.PushSecret)
	request, priority := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(ps)}, kube.PriorityChanged
	if change.After == nil {
		r.claims.forget(request.NamespacedName)
	} else {
		r.claims.setListed(ps)
	}
	if change.Initial {
		priority = kube.PriorityPeriodic
		for _, source := range ps.Status.DeletedSources {
			r.deleted.Restore(source.Time.Time, deletionOf(ps.Namespace, source.Store, source.Name))
		}
	}
	if change.SpecChanged() || change.MetadataChanged() {
		kube.Enqueue(queue, request, priority)
	}
}
