package pushsecret

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/stores"
)

// storeFinalizer holds each store of a kind for as long as a PushSecret may have to delete entries through it.
type storeFinalizer struct {
	cluster *kube.Cluster
	class   stores.Class
	kind    string
}

func addStoreFinalizers(cluster *kube.Cluster, class stores.Class) error {
	for _, empty := range cluster.StoreKinds() {
		r := storeFinalizer{cluster, class, empty.Reference().Kind}
		holding, err := controller.New("pushsecret-"+strings.ToLower(r.kind), cluster.Manager, controller.Options{Reconciler: r})
		if err != nil {
			return err
		}
		err = kube.Watch(holding, []source.Source{
			cluster.Changes(&pushv1.PushSecret{}, r.pushSecretChanged),
			cluster.Changes(empty, func(queue kube.Queue, change kube.Change) {
				queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(change.Object())})
			}),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r storeFinalizer) pushSecretChanged(queue kube.Queue, change kube.Change) {
	before, _ := change.Before.(*pushv1.PushSecret)
	after, _ := change.After.(*pushv1.PushSecret)
	if change.Initial || !deletes(before) && !deletes(after) {
		return
	}
	// A cache that cannot be read has no store to hold.
	all, _ := r.cluster.Stores(context.Background(), r.kind, v1.SecretStoreRef{Kind: r.kind}.Reference(change.Object().GetNamespace()).Namespace)
	for _, store := range all {
		if needs(before, store) != needs(after, store) {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(store)})
		}
	}
}

func deletes(ps *pushv1.PushSecret) bool {
	return ps != nil && ps.Spec.DeletionPolicy == pushv1.DeletionDelete
}

func needs(ps *pushv1.PushSecret, store v1.Store) bool {
	return deletes(ps) && (len(ps.Status.SyncedPushSecrets[string(pushv1.KeyOf(store.Reference()))]) > 0 ||
		slices.ContainsFunc(ps.Spec.SecretStoreRefs, func(ref pushv1.StoreRef) bool { return ref.Matches(store) }))
}

func (r storeFinalizer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	store, err := r.cluster.Store(ctx, v1.ObjectReference{Kind: r.kind, Namespace: request.Namespace, Name: request.Name})
	if err != nil || !stores.Serves(r.class, store.StoreSpec().Controller) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var users pushv1.PushSecretList
	if err := r.cluster.GetCache().List(ctx, &users, client.InNamespace(request.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	isNeeded := slices.ContainsFunc(users.Items, func(ps pushv1.PushSecret) bool { return needs(&ps, store) })
	if isNeeded && store.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, nil
	}
	if _, err = r.cluster.SetFinalizer(ctx, store.DeepCopyObject().(client.Object), pushv1.FinalizerStore, isNeeded); apierrors.IsConflict(err) {
		// The change that won is on its way here.
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}
