// Package takeover releases the finalizers that External Secrets Operator left on stores, ClusterExternalSecrets and namespaces.
// With that controller gone, they would keep their objects from ever being deleted. It puts them back if it returns.
package takeover

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube"
	"inlay.dev/inlay/internal/secrets/stores"
)

const (
	storeFinalizer                 = "secretstore.externalsecrets.io/finalizer"
	clusterExternalSecretFinalizer = "externalsecrets.external-secrets.io/clusterexternalsecret-cleanup"
	namespaceFinalizerPrefix       = "externalsecrets.external-secrets.io/ces-"

	// PushSecrets are not watched, so a store that one holds is looked at again: soon if someone is waiting for its deletion.
	recheck             = 5 * time.Minute
	recheckWhileDeleted = 2 * time.Second
)

// Options says whose finalizers are released.
type Options struct {
	// Class is the controller class whose stores are served.
	Class string
	// ClusterExternalSecrets means that this process serves them, so that no other has a use for their finalizers.
	ClusterExternalSecrets bool
}

// releaser frees the objects of one kind.
type releaser struct {
	cluster *kube.Cluster
	empty   client.Object
	isLeft  func(finalizer string) bool
	// isNeeded, if set, reports whether an object must keep its finalizer for now.
	isNeeded func(context.Context, client.Object) (bool, error)
}

// Add adds a controller for each kind that can have a finalizer.
func Add(cluster *kube.Cluster, options Options) error {
	releasers := map[string]releaser{}
	for _, empty := range cluster.StoreKinds() {
		releasers[empty.Reference().Kind] = releaser{
			empty:  empty,
			isLeft: func(finalizer string) bool { return finalizer == storeFinalizer },
			isNeeded: func(ctx context.Context, store client.Object) (bool, error) {
				if !stores.Serves(options.Class, store.(v1.Store).StoreSpec().Controller) {
					return true, nil
				}
				return pushSecretNeeds(ctx, cluster, store.(v1.Store))
			},
		}
	}
	if options.ClusterExternalSecrets {
		releasers[v1.ClusterExternalSecretKind] = releaser{
			empty:  &v1.ClusterExternalSecret{},
			isLeft: func(finalizer string) bool { return finalizer == clusterExternalSecretFinalizer },
		}
		releasers[kube.NamespaceKind] = releaser{
			empty:  kube.Metadata(corev1.SchemeGroupVersion.WithKind(kube.NamespaceKind)),
			isLeft: func(finalizer string) bool { return strings.HasPrefix(finalizer, namespaceFinalizerPrefix) },
		}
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
	if r.isNeeded != nil {
		switch needed, err := r.isNeeded(ctx, held); {
		case err != nil:
			return reconcile.Result{}, err
		case needed && held.GetDeletionTimestamp() != nil:
			return reconcile.Result{RequeueAfter: recheckWhileDeleted}, nil
		case needed:
			return reconcile.Result{RequeueAfter: recheck}, nil
		}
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
