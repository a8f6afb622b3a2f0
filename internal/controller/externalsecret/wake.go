package externalsecret

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/generators"
	"inlay.dev/inlay/internal/kube"
)

// sources are all that wakes an ExternalSecret. To wake one is cheap: it reads no store unless a sync is due.
func (r *reconciler) sources() []source.Source {
	sources := append(r.cluster.CoreChanges(r.objectChanged),
		r.cluster.Changes(&v1.ExternalSecret{}, r.externalSecretChanged),
		r.cluster.FluxSourceChanges(r.objectChanged),
		source.Func(r.startWatches),
	)
	for _, empty := range r.cluster.StoreKinds() {
		sources = append(sources, r.cluster.Changes(empty, r.storeChanged))
	}
	for kind, empty := range generators.Kinds() {
		if kind != v1alpha1.ClusterGeneratorKind || r.cluster.Namespace == "" {
			sources = append(sources, r.cluster.Changes(empty, func(queue kube.Queue, change kube.Change) { r.objectChanged(queue, change.Reference(kind)) }))
		}
	}
	if r.cluster.Namespace == "" {
		sources = append(sources,
			r.cluster.Changes(kube.Metadata(corev1.SchemeGroupVersion.WithKind(kube.NamespaceKind)), r.namespaceChanged),
			r.cluster.Changes(kube.Metadata(kube.CRDKind), r.crdChanged),
		)
	}
	return sources
}

func (r *reconciler) startWatches(ctx context.Context, queue kube.Queue) (err error) {
	r.watches, err = kube.NewWatches(ctx, r.cluster,
		func(object v1.ObjectReference) { r.objectChanged(queue, object) },
		func(key types.NamespacedName) { queue.Add(reconcile.Request{NamespacedName: key}) },
	)
	return err
}

func (r *reconciler) wake(queue kube.Queue, key types.NamespacedName) {
	r.memory.update(key, func(memo *memo) { memo.woken, memo.failures = time.Now(), 0 })
	queue.Add(reconcile.Request{NamespacedName: key})
}

func (r *reconciler) objectChanged(queue kube.Queue, object v1.ObjectReference) {
	for _, key := range r.contents.Of(object) {
		r.memory.update(key, func(memo *memo) { memo.contentChanged = time.Now() })
	}
	for _, key := range r.needs.Of(object) {
		r.wake(queue, key)
	}
}

func (r *reconciler) externalSecretChanged(queue kube.Queue, change kube.Change) {
	key := client.ObjectKeyFromObject(change.Object())
	before, after := change.Before, change.After
	if change.SpecChanged() || change.MetadataChanged() {
		r.wake(queue, key)
	}
	if after != nil {
		r.memory.update(key, func(memo *memo) { memo.notified = after.GetResourceVersion(); memo.overtake(after) })
	}
	// Another ExternalSecret may have been refused this one's target.
	if before != nil && change.SpecChanged() {
		r.objectChanged(queue, targetObject(before.(*v1.ExternalSecret)))
	}
}

func (r *reconciler) storeChanged(queue kube.Queue, change kube.Change) {
	ready := func(store client.Object) bool {
		return store.(v1.Store).StoreStatus().Conditions.Ready().Status == metav1.ConditionTrue
	}
	if change.SpecChanged() || ready(change.After) && !ready(change.Before) {
		r.objectChanged(queue, change.Object().(v1.Store).Reference())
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
