// Package kustomization serves Flux's Kustomizations in place of kustomize-controller.
package kustomization

import (
	"context"
	"errors"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"inlay.dev/inlay/internal/artifact"
	"inlay.dev/inlay/internal/kube"
)

var kustomizationKind = kustomizev1.GroupVersion.WithKind(kustomizev1.KustomizationKind)

type reconciler struct {
	cluster    *kube.Cluster
	options    Options
	controller controller.Controller
	fetcher    *artifact.Fetcher
	events     *events
	tokens     *tokens
	// backoff paces the retries that no field of the spec does.
	backoff workqueue.TypedRateLimiter[types.NamespacedName]

	// inputs are the sources, Secrets and ConfigMaps that each Kustomization names. awaited are the dependencies that hold it up.
	inputs, awaited kube.Dependents[types.NamespacedName]
	running         running
	// lastApplies has a lastApply for each Kustomization.
	lastApplies sync.Map
	// watchedSources has the kinds of source whose watch has begun.
	watchedSources sync.Map
}

// Add adds the controller to the cluster's manager.
func Add(cluster *kube.Cluster, options Options) error {
	if err := kustomizev1.AddToScheme(cluster.GetScheme()); err != nil {
		return err
	}
	if served, err := serves(cluster, kustomizationKind); err != nil {
		return err
	} else if !served {
		return errors.New("the cluster does not serve kustomize.toolkit.fluxcd.io/v1; install Flux's CRDs and source-controller first")
	}
	recorder, err := newEvents(cluster, options.EventsAddress)
	if err != nil {
		return err
	}
	r := &reconciler{
		cluster: cluster,
		options: options,
		fetcher: artifact.NewFetcher(artifact.Options{Retries: options.HTTPRetries}),
		events:  recorder,
		tokens:  newTokens(cluster, options.TokenCacheSize, options.TokenCacheDuration),
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](options.MinRetryDelay, options.MaxRetryDelay),
	}
	r.controller, err = controller.New("kustomization", cluster.Manager, controller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: options.Concurrent,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](options.MinRetryDelay, options.MaxRetryDelay),
	})
	if err != nil {
		return err
	}
	return r.watch()
}

func serves(cluster *kube.Cluster, kind schema.GroupVersionKind) (bool, error) {
	_, err := cluster.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if meta.IsNoMatchError(err) {
		return false, nil
	}
	return err == nil, err
}

// running lets a watch tell a reconcile that what it applies is out of date.
type running struct {
	mutex   sync.Mutex
	cancels map[types.NamespacedName]context.CancelFunc
}

// begin gives a context that ends when key is superseded, and the function to call once the reconcile is over.
func (r *running) begin(ctx context.Context, key types.NamespacedName) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.cancels == nil {
		r.cancels = map[types.NamespacedName]context.CancelFunc{}
	}
	r.cancels[key] = cancel
	return ctx, func() { r.supersede(key) }
}

func (r *running) supersede(key types.NamespacedName) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if cancel, found := r.cancels[key]; found {
		cancel()
		delete(r.cancels, key)
	}
}
