package kube

import (
	"context"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Queue is a controller's work queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Change is an object that came, changed or went. Before is nil for one that came, and After for one that went.
type Change struct {
	Before, After client.Object
	// Initial marks an object that was there when the watch began.
	Initial bool
}

// Object is the latest state that is known.
func (c Change) Object() client.Object {
	if c.After != nil {
		return c.After
	}
	return c.Before
}

// SpecChanged reports whether the object came, went, was replaced, or has a new generation.
func (c Change) SpecChanged() bool {
	return c.Before == nil || c.After == nil || c.Before.GetUID() != c.After.GetUID() || c.Before.GetGeneration() != c.After.GetGeneration()
}

// MetadataChanged reports whether an object that stayed has other labels, annotations or owners.
func (c Change) MetadataChanged() bool {
	return c.Before != nil && c.After != nil && (!maps.Equal(c.Before.GetLabels(), c.After.GetLabels()) ||
		!maps.Equal(c.Before.GetAnnotations(), c.After.GetAnnotations()) ||
		!reflect.DeepEqual(c.Before.GetOwnerReferences(), c.After.GetOwnerReferences()))
}

// Reference identifies the object, which is of this kind.
func (c Change) Reference(kind string) v1.ObjectReference {
	return v1.ObjectReference{Kind: kind, Namespace: c.Object().GetNamespace(), Name: c.Object().GetName()}
}

// Changes is a source that tells notify of every change to a kind in the shared cache.
func (c *Cluster) Changes(kind client.Object, notify func(Queue, Change)) source.Source {
	return TypedChanges(c, kind, notify)
}

// TypedChanges is Changes for a controller with its own type of request.
func TypedChanges[R comparable](c *Cluster, kind client.Object, notify func(workqueue.TypedRateLimitingInterface[R], Change)) source.TypedSource[R] {
	// A replica that waits for the lease has then listed the kind, and takes over at once. The source reports an error, and tries again.
	_, _ = c.GetCache().GetInformer(context.Background(), kind, cache.BlockUntilSynced(false))
	return source.TypedKind(c.GetCache(), kind, handler.TypedFuncs[client.Object, R]{
		CreateFunc: func(_ context.Context, e event.CreateEvent, queue workqueue.TypedRateLimitingInterface[R]) {
			notify(queue, Change{After: e.Object, Initial: e.IsInInitialList})
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[R]) {
			// A watch that starts over reports every object again.
			if e.ObjectOld.GetResourceVersion() != e.ObjectNew.GetResourceVersion() {
				notify(queue, Change{Before: e.ObjectOld, After: e.ObjectNew})
			}
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue workqueue.TypedRateLimitingInterface[R]) {
			notify(queue, Change{Before: e.Object})
		},
	})
}

// CoreChanges are sources that name each Secret, ConfigMap and ServiceAccount that changes once the watches have begun.
func (c *Cluster) CoreChanges(notify func(Queue, v1.ObjectReference)) []source.Source {
	var sources []source.Source
	for _, kind := range []string{v1.SecretKind, v1.ConfigMapKind, v1.ServiceAccountKind} {
		sources = append(sources, c.Changes(Metadata(corev1.SchemeGroupVersion.WithKind(kind)), func(queue Queue, change Change) {
			if !change.Initial {
				notify(queue, change.Reference(kind))
			}
		}))
	}
	return sources
}

// StoreKinds are empty objects of the kinds of store that the controllers can see.
func (c *Cluster) StoreKinds() []v1.Store {
	if c.Namespace != "" {
		return []v1.Store{&v1.SecretStore{}}
	}
	return []v1.Store{&v1.SecretStore{}, &v1.ClusterSecretStore{}}
}

// Watch feeds a controller from sources.
func Watch(fed controller.Controller, sources []source.Source) error {
	for _, changes := range sources {
		if err := fed.Watch(changes); err != nil {
			return err
		}
	}
	return nil
}
