// Package children says which objects a ClusterExternalSecret or ClusterPushSecret stands for, in a cluster and in files alike.
package children

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

// Selection reports whether a namespace gets an ExternalSecret.
type Selection func(name string, namespaceLabels labels.Set) bool

// Select fails as a whole on a bad selector: to skip it would delete the children that it was meant to keep.
func Select(spec *v1.ClusterExternalSecretSpec) (Selection, error) {
	written := map[string]*metav1.LabelSelector{"spec.namespaceSelector": spec.NamespaceSelector}
	for i := range spec.NamespaceSelectors {
		written[fmt.Sprintf("spec.namespaceSelectors[%d]", i)] = &spec.NamespaceSelectors[i]
	}
	var selectors []labels.Selector
	for _, path := range slices.Sorted(maps.Keys(written)) {
		selector, err := metav1.LabelSelectorAsSelector(written[path])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		selectors = append(selectors, selector)
	}
	return func(name string, namespaceLabels labels.Set) bool {
		return slices.Contains(spec.Namespaces, name) ||
			slices.ContainsFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(namespaceLabels) })
	}, nil
}

// Child is the ExternalSecret of one namespace.
func Child(parent *v1.ClusterExternalSecret, namespace string) *v1.ExternalSecret {
	spec := parent.Spec.DeepCopy()
	child := &v1.ExternalSecret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       namespace,
			Name:            parent.ChildName(),
			Labels:          spec.ExternalSecretMetadata.Labels,
			Annotations:     spec.ExternalSecretMetadata.Annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(parent, v1.GroupVersion.WithKind(v1.ClusterExternalSecretKind))},
		},
		Spec: spec.ExternalSecretSpec,
	}
	if value, forced := parent.Annotations[v1.AnnotationForceSync]; forced {
		metav1.SetMetaDataAnnotation(&child.ObjectMeta, v1.AnnotationForceSync, value)
	}
	return child
}

// PushChild is the PushSecret of one namespace.
func PushChild(parent *pushv1.ClusterPushSecret, namespace string) *pushv1.PushSecret {
	spec := parent.Spec.DeepCopy()
	return &pushv1.PushSecret{Spec: spec.PushSecretSpec, ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: parent.ChildName(), Labels: spec.PushSecretMetadata.Labels, Annotations: spec.PushSecretMetadata.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(parent, pushv1.GroupVersion.WithKind(pushv1.ClusterPushSecretKind))},
	}}
}
