package kube

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

const pageSize = 100

// newInformer makes an informer that slims a list of metadata page by page. Where the server cannot stream a list, client-go asks for it
// in one piece, and the metadata of objects that kubectl applied holds a whole copy of each.
func newInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	if _, isMetadata := example.(*metav1.PartialObjectMetadata); !isMetadata {
		return toolscache.NewSharedIndexInformer(source, example, resync, indexers)
	}
	whole := toolscache.ToListerWatcherWithContext(source)
	pages := &pager.ListPager{PageSize: pageSize, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := whole.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			_, err := slim(item)
			return err
		})
	}}
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// The server ignores the page size of a list that may be stale.
			list, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{})
			return list, err
		},
		WatchFuncWithContext: drained(whole.WatchWithContext),
	}, example, resync, indexers)
}

// slim drops from a cached object what is large and never read from the cache.
func slim(cached any) (any, error) {
	if object, isObject := cached.(metav1.Object); isObject {
		object.SetManagedFields(managersToKeep(object))
	}
	// On a Secret this annotation holds the data. On an ExternalSecret it is part of the synced version, and stays.
	if metadata, isMetadata := cached.(*metav1.PartialObjectMetadata); isMetadata {
		delete(metadata.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	return cached, nil
}

// managersToKeep leaves WriteSyncStatus a sign that an ExternalSecret has a manager in another version.
func managersToKeep(object metav1.Object) []metav1.ManagedFieldsEntry {
	if es, isExternalSecret := object.(*v1.ExternalSecret); isExternalSecret {
		if index := slices.IndexFunc(es.ManagedFields, inAnotherVersion); index >= 0 {
			return []metav1.ManagedFieldsEntry{{APIVersion: es.ManagedFields[index].APIVersion}}
		}
	}
	return nil
}
