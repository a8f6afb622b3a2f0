// Package takeover releases the finalizers that External Secrets Operator left on ClusterExternalSecrets and namespaces.
// With that controller gone, they would keep their objects from ever being deleted. It puts them back if it returns.
package takeover

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
)

const (
	clusterExternalSecretFinalizer = "externalsecrets.external-secrets.io/clusterexternalsecret-cleanup"
	namespaceFinalizerPrefix       = "externalsecrets.external-secrets.io/ces-"
)

// releaser frees the objects of one kind.
type releaser struct {
	cluster *kube.Cluster
	empty   client.Object
	isLeft  func(finalizer string) bool
}

// Add adds a controller for each kind that can have a finalizer. The process must serve ClusterExternalSecrets, so that no other has a use for theirs.
func Add(cluster *kube.Cluster) error {
	releasers := map[string]releaser{
		v1.ClusterExternalSecretKind: {empty: &v1.ClusterExternalSecret{}, isLeft: func(finalizer string) bool { return finalizer == clusterExternalSecretFinalizer }},
		kube.NamespaceKind:           {empty: kube.NamespaceMetadata(), isLeft: func(finalizer string) bool { return strings.HasPrefix(finalizer, namespaceFinalizerPrefix) }},
	}
	var failures []error
	for kind, r := range releasers {
		r.cluster = cluster
		failures = append(failures, r.add("takeover-"+strings.ToLower(kind)))
	}
	return errors.Join(failures...)
}

func (r releaser) add(name string) error {
	releasing, err := controller.New(name, r.cluster.Manager, controller.Options{Reconciler: r})
	if err != nil {
		return err
	}
	return releasing.Watch(r.cluster.Changes(r.empty, func(queue kube.Queue, change kube.Change) {
		if change.After != nil && slices.ContainsFunc(change.After.GetFinalizers(), r.isLeft) {
			queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(change.After)})
		}
	}))
}

func (r releaser) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	held := r.empty.DeepCopyObject().(client.Object)
	if err := r.cluster.GetCache().Get(ctx, request.NamespacedName, held); err != nil || !slices.ContainsFunc(held.GetFinalizers(), r.isLeft) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	freed := held.DeepCopyObject().(client.Object)
	freed.SetFinalizers(slices.DeleteFunc(freed.GetFinalizers(), r.isLeft))
	err := r.cluster.GetClient().Patch(ctx, freed, client.MergeFromWithOptions(held, client.MergeFromWithOptimisticLock{}))
	if apierrors.IsConflict(err) {
		// The change that won is on its way here.
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}
