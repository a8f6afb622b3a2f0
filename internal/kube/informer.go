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

const pageSize = 250

// newInformer makes an informer that lists in pages, and slims each before it asks for the next. client-go would hold a whole list,
// with a copy of each object that kubectl applied, or ask for a stream, which a server refuses for a second if the kind is not in use yet.
func newInformer(slim toolscache.TransformFunc, source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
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
	return toolscache.NewSharedIndexInformer(unstreamed{&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// The server ignores the page size of a list that may be stale.
			list, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{})
			return list, err
		},
		WatchFuncWithContext: drained(whole.WatchWithContext),
	}}, example, resync, indexers)
}

type unstreamed struct{ *toolscache.ListWatch }

// IsWatchListSemanticsUnSupported is what client-go asks.
func (unstreamed) IsWatchListSemanticsUnSupported() bool { return true }

// slim drops from a cached object what is large and never read from the cache.
func slim(cached any) (any, error) {
	if object, isObject := cached.(metav1.Object); isObject {
		object.SetManagedFields(managersToKeep(object))
	}
	switch object := cached.(type) {
	case *metav1.PartialObjectMetadata:
		// On a Secret the first holds the data. On an ExternalSecret it is part of the synced version, and stays.
		object.Annotations = without(object.Annotations, corev1.LastAppliedConfigAnnotation, v1.AnnotationDataHash)
	case *v1.ExternalSecret:
		// The decoder leaves room in each list.
		object.Spec.Data, object.Spec.DataFrom = exact(object.Spec.Data), exact(object.Spec.DataFrom)
		object.Status.History = exact(object.Status.History)
	}
	return cached, nil
}

// without gives nil for an empty map, which would take as much memory as the rest of an object's metadata.
func without(annotations map[string]string, keys ...string) map[string]string {
	for _, key := range keys {
		delete(annotations, key)
	}
	if len(annotations) == 0 {
		return nil
	}
	return annotations
}

func exact[List ~[]Item, Item any](list List) List {
	if len(list) == cap(list) {
		return list
	}
	return append(make(List, 0, len(list)), list...)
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
