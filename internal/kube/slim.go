package kube

import (
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// uncachedLabel differs for each target, and would keep them from sharing their labels.
const uncachedLabel = v1.LabelCreatedBy

// recentLabels lets the cached objects that have the same labels share one map, which is as large as the rest of their metadata.
var recentLabels = lru.New(1024)

// slim drops from a cached object what is large and never read from the cache.
func slim(cached any) (any, error) {
	if object, isObject := cached.(metav1.Object); isObject {
		object.SetManagedFields(managersToKeep(object))
	}
	switch object := cached.(type) {
	case *metav1.PartialObjectMetadata:
		// On a Secret the first holds the data. On an ExternalSecret it is part of the synced version, and stays.
		object.Annotations = without(object.Annotations, corev1.LastAppliedConfigAnnotation, v1.AnnotationDataHash)
		object.Labels = shared(without(object.Labels, uncachedLabel))
		for i := range object.OwnerReferences {
			owner := &object.OwnerReferences[i]
			owner.APIVersion, owner.Kind = unique.Make(owner.APIVersion).Value(), unique.Make(owner.Kind).Value()
		}
	case *v1.ExternalSecret:
		// The decoder leaves room in each list.
		object.Spec.Data, object.Spec.DataFrom = exact(object.Spec.Data), exact(object.Spec.DataFrom)
		object.Status.History = exact(object.Status.History)
	}
	return cached, nil
}

// without leaves entries alone, since it may be shared. It gives nil in the place of an empty map.
func without(entries map[string]string, keys ...string) map[string]string {
	for _, key := range keys {
		if _, has := entries[key]; has {
			entries = maps.Clone(entries)
			delete(entries, key)
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return entries
}

func shared(own labels.Set) labels.Set {
	text := own.String()
	if known, isKnown := recentLabels.Get(text); isKnown {
		return known.(labels.Set)
	}
	recentLabels.Add(text, own)
	return own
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
