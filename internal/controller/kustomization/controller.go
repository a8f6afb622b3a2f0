// Package kustomization serves Flux's Kustomizations in place of kustomize-controller.
package kustomization

import (
	"context"
	"errors"
	"sync"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/artifact"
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
	metrics    metrics
	// backoff paces the retries that no field of the spec does.
	backoff workqueue.TypedRateLimiter[types.NamespacedName]

	// inputs are the sources, Secrets and ConfigMaps that each Kustomization names. awaited are the dependencies that hold it up.
	inputs, awaited kube.Dependents[types.NamespacedName]
	running         running
	readings        readings
	// queue is the controller's. It is set before the first reconcile.
	queue kube.Queue
	// memories has a *memory for each Kustomization.
	memories sync.Map
	// expectedBuilds has an entry for each of the last builds of another Kustomization.
	expectedBuilds *lru.Cache
	// unseenLeases has the namespaces whose Leases may not be listed.
	unseenLeases sync.Map
	// watchedSources has the kinds of source whose watch has begun.
	watchedSources sync.Map
}

// Add adds the controller to the cluster's manager.
func Add(cluster *kube.Cluster, options Options) error {
	if err := errors.Join(kustomizev1.AddToScheme(cluster.GetScheme()), coordinationv1.AddToScheme(cluster.GetScheme())); err != nil {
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
		cluster:        cluster,
		options:        options,
		fetcher:        artifact.NewFetcher(artifact.Options{Retries: options.HTTPRetries}),
		events:         recorder,
		running:        running{cancels: map[types.NamespacedName][2]context.CancelFunc{}, woken: map[types.NamespacedName]bool{}},
		readings:       readings{byReader: map[types.NamespacedName]map[v1.ObjectReference]reading{}},
		metrics:        newMetrics(options.Metrics),
		expectedBuilds: lru.New(maxExpectedBuilds),
		tokens:         newTokens(cluster, options.TokenCacheSize, options.TokenCacheDuration),
		backoff:        workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](options.MinRetryDelay, options.MaxRetryDelay),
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
