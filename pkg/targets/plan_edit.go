package targets

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// edited gives the whole next object.
func (u *update) edited() (*unstructured.Unstructured, error) {
	next, want := u.live.DeepCopy(), u.withoutIndexedLists()
	unstructured.RemoveNestedField(want.Object, "metadata", "finalizers")
	unstructured.RemoveNestedField(want.Object, "metadata", "ownerReferences")

	if isKeyValue(next) {
		u.makeRoomForKeys(next, want)
	}
	if !u.keep {
		removable := u.ours
		if isKeyValue(next) {
			// The type and the immutable flag are ours too, but can never be taken back.
			removable = fieldSet{"f:metadata": u.ours.at("metadata"), "f:data": u.ours.at("data"), "f:binaryData": u.ours.at("binaryData")}
		}
		prune(next.Object, want.Object, removable, u.theirs)
	}
	// The rollout mark is a setting and no content, so it goes even where all else is kept.
	if field := []string{"metadata", "annotations", v1.AnnotationRollout}; u.ours.at(field...) != nil && u.theirs.at(field...) == nil {
		unstructured.RemoveNestedField(next.Object, field...)
	}
	overlay(next.Object, want.Object, !u.keep)
	if err := u.setIndexed(next); err != nil {
		return nil, err
	}

	next.SetFinalizers(u.finalizers())
	mark(u.es, next)
	next.SetOwnerReferences(u.owners())
	if isKeyValue(next) {
		dropEmptyDataFields(next)
	}
	return next, nil
}

// makeRoomForKeys treats data and binaryData as the one set of keys that they are.
func (u *update) makeRoomForKeys(next, want *unstructured.Unstructured) {
	if u.keep {
		present := keyValues(u.live)
		deleteKeys(want, func(key string) bool { _, has := present[key]; return has })
		return
	}
	wanted := keyValues(want)
	deleteKeys(next, func(key string) bool { _, ours := wanted[key]; return ours || u.exclusive })
}

func (u *update) withoutIndexedLists() *unstructured.Unstructured {
	want := u.want.DeepCopy()
	for _, path := range u.indexed {
		var list []string
		for _, step := range path[:firstIndex(path)] {
			list = append(list, step.Key)
		}
		unstructured.RemoveNestedField(want.Object, list...)
	}
	return want
}

// setIndexed writes single places in lists whose other items are not ours.
func (u *update) setIndexed(next *unstructured.Unstructured) error {
	for _, path := range u.indexed {
		value, rendered := path.Get(u.want.Object)
		if _, present := path.Get(u.live.Object); !rendered || present && u.keep {
			continue
		}
		if err := path.Set(next.Object, value); err != nil {
			return fmt.Errorf("spec.target.template.templateFrom: a path does not fit the live %s: %w", u.es.TargetReference(), err)
		}
	}
	return nil
}

// finalizers are those of others, and those that the template names.
func (u *update) finalizers() []string {
	wanted := u.want.GetFinalizers()
	finalizers := slices.DeleteFunc(u.live.GetFinalizers(), func(name string) bool {
		ours := u.ours.at("metadata", "finalizers").item(name) != nil && u.theirs.at("metadata", "finalizers").item(name) == nil
		return ours && !u.keep && !slices.Contains(wanted, name)
	})
	for _, name := range wanted {
		if !slices.Contains(finalizers, name) {
			finalizers = append(finalizers, name)
		}
	}
	if len(finalizers) == 0 {
		return nil
	}
	return finalizers
}

// owners are the other owners, and the ExternalSecret if it is to own the target.
func (u *update) owners() []metav1.OwnerReference {
	owners := u.live.GetOwnerReferences()
	if u.es.Spec.Target.Creation() == v1.CreationOwner && metav1.IsControlledBy(u.live, u.es) {
		return owners
	}
	others := slices.DeleteFunc(owners, func(owner metav1.OwnerReference) bool { return refersTo(owner, u.es) })
	return slices.Concat(others, u.want.GetOwnerReferences())
}
