package repo

import (
	"cmp"
	"encoding/base64"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/placeholder"
)

// asStored gives a copy with what the API server and Inlay make of a manifest. Other defaults are not known here.
func asStored(object *Object, namespaced bool) *unstructured.Unstructured {
	stored := object.Real.DeepCopy()
	if stored.SetNamespace(""); namespaced {
		stored.SetNamespace(object.key.Namespace)
	}
	dropNulls(stored.Object)
	if object.ExternalSecret != nil {
		if es, _ := externalSpec(object.ExternalSecret); es.Spec.Target.Creation() == v1.CreationOwner {
			stored.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(es, v1.GroupVersion.WithKind(v1.ExternalSecretKind))})
		}
	}
	switch {
	case object.is("", "Namespace"):
		// A label that is no map fails the apply, and is not this check's to report.
		_ = unstructured.SetNestedField(stored.Object, stored.GetName(), "metadata", "labels", corev1.LabelMetadataName)
	case isSecret(stored):
		data := map[string]any{}
		for key, value := range dataOf(stored) {
			if data[key] = value; !placeholder.In(value) {
				data[key] = base64.StdEncoding.EncodeToString([]byte(value))
			}
		}
		delete(stored.Object, "stringData")
		if stored.Object["data"] = data; len(data) == 0 {
			delete(stored.Object, "data")
		}
		stored.Object["type"] = cmp.Or(object.text("type"), string(corev1.SecretTypeOpaque))
	}
	return stored
}

// dropNulls removes the fields that a manifest leaves blank, which the API server does not store.
func dropNulls(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			dropNulls(item)
		}
	case map[string]any:
		maps.DeleteFunc(node, func(_ string, field any) bool { return field == nil })
		for _, field := range node {
			dropNulls(field)
		}
	}
}

// unknown is of no JSON type, so a rule can compare it with nothing.
type unknown struct{}

// withUnknowns puts an unknown in the place of each text that holds a placeholder, and of each inner map with such a key.
func withUnknowns(object map[string]any) (found bool) {
	var replace func(node any) any
	replace = func(node any) any {
		switch node := node.(type) {
		case string:
			if placeholder.Pattern.MatchString(node) {
				found = true
				return unknown{}
			}
		case []any:
			for i, item := range node {
				node[i] = replace(item)
			}
		case map[string]any:
			for key, field := range node {
				if placeholder.Pattern.MatchString(key) {
					return replace(key)
				}
				node[key] = replace(field)
			}
		}
		return node
	}
	for key, field := range object {
		object[key] = replace(field)
	}
	return found
}
