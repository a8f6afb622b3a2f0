package kube

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/flux/artifact"
)

// fluxSources serves the stores that read from a Flux source. A kind is watched only while a store names it,
// so Flux's CRDs need not exist.
type fluxSources struct {
	fetcher *artifact.Fetcher
	watches *Watches[v1.ObjectReference]

	mutex     sync.Mutex
	listeners []func(v1.ObjectReference)
}

func (f *fluxSources) start(ctx context.Context, cluster *Cluster) (err error) {
	// The controllers retry by themselves.
	f.fetcher = artifact.NewFetcher(artifact.Options{})
	// A watch that begins reports every source, so nothing was missed.
	f.watches, err = NewWatches(ctx, cluster, f.changed, func(v1.ObjectReference) {})
	return err
}

func (f *fluxSources) changed(object v1.ObjectReference) {
	object.Kind, _, _ = strings.Cut(object.Kind, ".")
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, listener := range f.listeners {
		listener(object)
	}
}

// FluxSourceChanges is a source that names each Flux source that changes, of the kinds that are followed.
func (c *Cluster) FluxSourceChanges(notify func(Queue, v1.ObjectReference)) source.Source {
	return source.Func(func(_ context.Context, queue Queue) error {
		c.flux.mutex.Lock()
		defer c.flux.mutex.Unlock()
		c.flux.listeners = append(c.flux.listeners, func(object v1.ObjectReference) { notify(queue, object) })
		return nil
	})
}

// FollowFluxSource watches, for a store, the kind of the Flux source among its contents. With none, it lets go.
func (c *Cluster) FollowFluxSource(ctx context.Context, store v1.ObjectReference, contents []v1.ObjectReference) {
	index := slices.IndexFunc(contents, func(object v1.ObjectReference) bool { return artifact.IsSource(object.Kind) })
	if index < 0 {
		c.flux.watches.Release(store)
		return
	}
	// The store's check meets the same failure, reports it, and is tried again.
	if resource, err := c.Kinds.Resource(ctx, artifact.SourceAPI.WithKind(contents[index].Kind)); err == nil {
		c.flux.watches.Hold(store, Selection{Resource: resource, Status: true})
	}
}

func (c *Cluster) readFluxSource(ctx context.Context, ref v1.ObjectReference) (metav1.Object, map[string][]byte, error) {
	resource, err := c.Kinds.Resource(ctx, artifact.SourceAPI.WithKind(ref.Kind))
	if err != nil {
		return nil, nil, err
	}
	object, err := c.dynamic.Resource(resource.GroupVersionResource).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	latest, offered := artifact.Of(object)
	if !offered {
		return nil, nil, errors.New("it has no artifact yet")
	}
	tree, err := c.flux.fetcher.Fetch(ctx, latest)
	if err != nil {
		return nil, nil, err
	}
	return object, maps.Collect(tree.Files()), nil
}
