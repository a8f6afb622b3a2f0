package repo

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/offline/mask"
	"inlay.dev/inlay/internal/offline/placeholder"
	"inlay.dev/inlay/internal/redact"
)

// Comparable gives the fields of Shown, with a mask.Hidden for each mask. reflect.DeepEqual then sees a changed secret.
func (o *Object) Comparable() map[string]any {
	if !o.hasSecrets() {
		return o.Shown.Object
	}
	return asWritten(mask.Comparable(o.Real.Object, o.twin.Object))
}

// twinsOf finds each object's twin among those of the other build. One that has none gets a twin that shows only its kind.
func twinsOf(actual, twins []*unstructured.Unstructured) []*unstructured.Unstructured {
	if slices.EqualFunc(actual, twins, func(a, b *unstructured.Unstructured) bool { return a.GetKind() == b.GetKind() }) {
		return twins
	}
	byID := map[ID]*unstructured.Unstructured{}
	for _, twin := range twins {
		byID[idOf(twin, "")] = twin
	}
	paired := make([]*unstructured.Unstructured, len(actual))
	for i, object := range actual {
		if paired[i] = byID[idOf(object, "")]; paired[i] == nil {
			paired[i] = &unstructured.Unstructured{}
			paired[i].SetGroupVersionKind(object.GroupVersionKind())
			paired[i].SetName(placeholder.For("name"))
		}
	}
	return paired
}

// redactSecrets takes the secrets of objects out of a message that may quote them.
func redactSecrets(message string, objects ...*Object) string {
	values := map[string][]byte{}
	for _, object := range objects {
		if object != nil && object.hasSecrets() {
			for _, secret := range mask.Secrets(object.Real.Object, object.twin.Object) {
				values[fmt.Sprint(len(values))] = []byte(secret)
			}
		}
	}
	if len(values) == 0 {
		return message
	}
	return redact.New(values).Text(message)
}
