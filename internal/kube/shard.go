package kube

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// InShard reports whether an object is this process's to serve.
func (c *Cluster) InShard(object metav1.Object) bool {
	return c.Shard.Matches(labels.Set(object.GetLabels()))
}

// ExternalSecret gives one of any shard, which the caller must not change. Only one that exists and is not cached costs a request.
func (c *Cluster) ExternalSecret(ctx context.Context, key client.ObjectKey) (*v1.ExternalSecret, error) {
	es := &v1.ExternalSecret{}
	err := c.GetCache().Get(ctx, key, es, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) && c.Writers.has(key) {
		err = c.GetAPIReader().Get(ctx, key, es)
	}
	return es, err
}

// belongsInCache is true for the shard's own, those that a ClusterExternalSecret compares, and those that count towards a store's deletions.
func (c *Cluster) belongsInCache(es *v1.ExternalSecret) bool {
	owner := metav1.GetControllerOfNoCopy(es)
	return c.InShard(es) || es.Status.EmptiedTime != nil || owner != nil && owner.Kind == v1.ClusterExternalSecretKind
}

// shardSource puts every ExternalSecret into Writers, and passes on only those that belong in the cache.
func (c *Cluster) shardSource(all toolscache.ListerWatcherWithContext) *toolscache.ListWatch {
	var listed writerTable
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			answer, err := all.ListWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			if options.Continue == "" {
				listed = newWriterTable()
			}
			page := answer.(*v1.ExternalSecretList)
			page.Items = slices.DeleteFunc(page.Items, func(es v1.ExternalSecret) bool {
				entry := c.entryOf(&es)
				listed.set(client.ObjectKeyFromObject(&es), entry)
				return !entry.wasCached
			})
			if page.Continue == "" {
				c.Writers.replace(listed)
			}
			return page, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			started, err := all.WatchWithContext(ctx, options)
			if err != nil {
				return nil, err
			}
			return mapEvents(started, c.shardEvent), nil
		},
	}
}

// shardEvent must give the same for an event that it has seen before, which a watch that broke off repeats.
func (c *Cluster) shardEvent(event apiwatch.Event) apiwatch.Event {
	es, isExternalSecret := event.Object.(*v1.ExternalSecret)
	switch {
	case !isExternalSecret || event.Type == apiwatch.Bookmark:
	case event.Type == apiwatch.Deleted:
		c.Writers.remove(client.ObjectKeyFromObject(es))
	default:
		switch wasCached := c.Writers.update(client.ObjectKeyFromObject(es), c.entryOf(es)); {
		case c.belongsInCache(es):
		case wasCached:
			event.Type = apiwatch.Deleted
		default:
			// The informer still learns how far the watch has come.
			event.Type = apiwatch.Bookmark
		}
	}
	return event
}

func (c *Cluster) entryOf(es *v1.ExternalSecret) writerEntry {
	return writerEntry{target: targetOf(es), generation: es.Generation, inShard: c.InShard(es), wasCached: c.belongsInCache(es)}
}

// mappedWatch is client-go's Filter with a Stop that waits, so that no event of one watch is mapped after those of the next.
type mappedWatch struct {
	apiwatch.Interface
	events chan apiwatch.Event
}

func mapEvents(source apiwatch.Interface, mapping func(apiwatch.Event) apiwatch.Event) mappedWatch {
	events := make(chan apiwatch.Event)
	go func() {
		defer close(events)
		for event := range source.ResultChan() {
			events <- mapping(event)
		}
	}()
	return mappedWatch{source, events}
}

func (w mappedWatch) ResultChan() <-chan apiwatch.Event { return w.events }

func (w mappedWatch) Stop() {
	w.Interface.Stop()
	for open := true; open; {
		_, open = <-w.events
	}
}
