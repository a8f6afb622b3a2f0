package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// CachedMetadata lists the metadata of a core kind from the cache. The items share their maps with it, and must not be changed.
func (c *Cluster) CachedMetadata(ctx context.Context, kind string, options ...client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind + "List"))
	var reader client.Reader = c.GetCache()
	if selectsByUncachedLabel(options) {
		reader = c.GetAPIReader()
	}
	err := reader.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

func selectsByUncachedLabel(options []client.ListOption) bool {
	selector := (&client.ListOptions{}).ApplyOptions(options).LabelSelector
	if selector == nil {
		return false
	}
	requirements, _ := selector.Requirements()
	return slices.ContainsFunc(requirements, func(requirement labels.Requirement) bool { return requirement.Key() == uncachedLabel })
}

// CachedOrNil gives the metadata of a core object from the cache, which must not be changed, or nil if there is no such object.
func (c *Cluster) CachedOrNil(ctx context.Context, ref v1.ObjectReference) (*metav1.ObjectMeta, error) {
	object, err := c.cachedMetadata(ctx, ref)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return &object.ObjectMeta, nil
}

// Subject is an object of a core kind as the subject of an Event.
func Subject(kind string, object metav1.Object) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
}
