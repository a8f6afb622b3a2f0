package externalsecret

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/suspension"
)

// sources are all that wakes an ExternalSecret. To wake one is cheap: it reads no store unless a sync is due.
func (r *reconciler) sources() []source.Source {
	sources := append(r.cluster.CoreChanges(r.objectChanged),
		r.cluster.Changes(&v1.ExternalSecret{}, r.externalSecretChanged),
		r.cluster.FluxSourceChanges(r.objectChanged),
		source.Func(r.startWatches),
	)
	if r.options.PushSecrets {
		sources = append(sources, r.cluster.Changes(&pushv1.PushSecret{}, r.pushSecretChanged))
	}
	for _, empty := range r.cluster.StoreKinds() {
		sources = append(sources, r.cluster.Changes(empty, r.storeChanged))
	}
	for kind, empty := range r.options.Generators.Objects() {
		if kind != v1alpha1.ClusterGeneratorKind || r.cluster.Namespace == "" {
			sources = append(sources, r.cluster.Changes(empty, func(queue kube.Queue, change kube.Change) { r.objectChanged(queue, change.Reference(kind)) }))
		}
	}
	if r.cluster.Namespace == "" {
		sources = append(sources,
			r.cluster.Changes(kube.NamespaceMetadata(), r.namespaceChanged),
			r.cluster.Changes(kube.Metadata(kube.CRDKind), r.crdChanged),
		)
	}
	return sources
}

func (r *reconciler) startWatches(ctx context.Context, queue kube.Queue) (err error) {
	r.notifications.queues <- queue
	r.pool.Resumed.Listen(func(store v1.ObjectReference) { r.storeRecovered(queue, store) })
	r.cluster.Writers.Listen(func(target v1.ObjectReference) {
		for _, key := range r.ownWriters(target) {
			r.wake(queue, key)
		}
	})
	r.watches, err = kube.NewWatches(ctx, r.cluster,
		func(object v1.ObjectReference) { r.objectChanged(queue, object) },
		func(key types.NamespacedName) { queue.Add(reconcile.Request{NamespacedName: key}) },
	)
	return err
}

// wake ends the wait of a failed sync.
func (r *reconciler) wake(queue kube.Queue, key types.NamespacedName) {
	r.memory.of(key).dependencyChanged()
	kube.Enqueue(queue, reconcile.Request{NamespacedName: key}, kube.PriorityWoken)
}

func (r *reconciler) objectChanged(queue kube.Queue, object v1.ObjectReference) {
	r.sightings.forget(object)
	for _, key := range r.needs.Of(object) {
		if slices.Contains(r.memory.of(key).currentSettings(), object) {
			r.lanes.Interrupt(reconcile.Request{NamespacedName: key})
		}
		r.wake(queue, key)
		r.reviewInterests()
	}
	// Whoever keeps writing to a target must not set the pace of its retries.
	for _, key := range slices.Concat(r.ownWriters(object), r.kept.Of(object)) {
		kube.Enqueue(queue, reconcile.Request{NamespacedName: key}, kube.PriorityWoken)
	}
}

func (r *reconciler) externalSecretChanged(queue kube.Queue, change kube.Change) {
	request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(change.Object())}
	before, after := change.Before, change.After
	if before != nil && (change.SpecChanged() || isResumed(change)) {
		// Another ExternalSecret may have been refused this one's target.
		for _, key := range r.ownWriters(targetObject(before.(*v1.ExternalSecret))) {
			if key != request.NamespacedName {
				r.wake(queue, key)
			}
		}
	}
	if es := change.Object().(*v1.ExternalSecret); change.Initial {
		r.emptied.Restore(timeOrZero(es.Status.EmptiedTime), deletionsOf(es)...)
	}
	// One that leaves the shard leaves the cache, with its new labels.
	if after != nil && !r.cluster.InShard(after) && (before == nil || !r.cluster.InShard(before)) {
		return
	}
	edited := change.SpecChanged() || change.MetadataChanged()
	if edited || suspension.Changed(change) {
		r.reviewInterests()
	}
	priority := kube.PriorityChanged
	if es := change.Object().(*v1.ExternalSecret); change.Initial {
		// A restart's backlog must not hold up what users change meanwhile.
		if priority = kube.PriorityPeriodic; es.Status.ObservedGeneration != es.Generation {
			priority = kube.PriorityWoken
		}
	}
	r.memory.of(request.NamespacedName).observe(after, edited, change.Initial)
	seen, isOperators := sightingIn(change)
	if isOperators {
		r.memory.of(request.NamespacedName).operatorWrote(seen)
	}
	if edited || isOperators {
		kube.Enqueue(queue, request, priority)
	}
	if before != nil && change.SpecChanged() || suspension.Changed(change) {
		r.lanes.Interrupt(request)
	}
}

func (r *reconciler) storeChanged(queue kube.Queue, change kube.Change) {
	ready := func(store client.Object) bool {
		return store.(v1.Store).StoreStatus().Conditions.Ready().Status == metav1.ConditionTrue
	}
	if store := change.Object().(v1.Store).Reference(); change.SpecChanged() || suspension.Changed(change) {
		if r.pool.CanWatch(change.Object().(v1.Store)) {
			r.hasWatchable.Store(true)
		}
		r.reviewInterests()
		r.objectChanged(queue, store)
	} else if ready(change.After) && !ready(change.Before) {
		r.storeRecovered(queue, store)
	}
}

func (r *reconciler) storeRecovered(queue kube.Queue, store v1.ObjectReference) {
	for _, key := range r.needs.Of(store) {
		r.wake(queue, key)
	}
}

func (r *reconciler) namespaceChanged(queue kube.Queue, change kube.Change) {
	if !change.Initial {
		r.objectChanged(queue, change.Reference(kube.NamespaceKind))
	}
}

func (r *reconciler) crdChanged(queue kube.Queue, change kube.Change) {
	if !change.Initial {
		_, group, _ := strings.Cut(change.Object().GetName(), ".")
		r.cluster.Kinds.Forget(group)
		r.objectChanged(queue, crdsOf(group))
	}
}

// isResumed reports whether an update has ended a suspension or a rollback.
func isResumed(change kube.Change) bool {
	return suspension.Changed(change) || change.Before.GetAnnotations()[v1.AnnotationRollback] != "" && change.After.GetAnnotations()[v1.AnnotationRollback] == ""
}
