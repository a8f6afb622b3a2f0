package apply

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/object"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Inventory holds each object once, whatever versions it was applied in.
type Inventory struct {
	entries []kustomizev1.ResourceRef
	index   map[string]int
}

// ReadInventory takes the inventory of a status, which is nil before the first apply.
func ReadInventory(stored *kustomizev1.ResourceInventory) *Inventory {
	set := &Inventory{index: map[string]int{}}
	if stored != nil {
		for _, entry := range stored.Entries {
			set.put(entry)
		}
	}
	return set
}

// InventoryOf lists objects.
func InventoryOf(objects ...*unstructured.Unstructured) *Inventory {
	set := ReadInventory(nil)
	set.Add(objects...)
	return set
}

// Add reports whether any of the objects is new, or is in a new version.
func (s *Inventory) Add(objects ...*unstructured.Unstructured) (changed bool) {
	for _, added := range objects {
		changed = s.put(kustomizev1.ResourceRef{ID: InventoryID(added), Version: added.GroupVersionKind().Version}) || changed
	}
	return changed
}

// Remove reports whether any of the objects was listed.
func (s *Inventory) Remove(objects ...*unstructured.Unstructured) (changed bool) {
	removed := InventoryOf(objects...)
	left := slices.DeleteFunc(slices.Clone(s.entries), func(entry kustomizev1.ResourceRef) bool {
		_, listed := removed.index[entry.ID]
		return listed
	})
	changed = len(left) < len(s.entries)
	*s = *ReadInventory(&kustomizev1.ResourceInventory{Entries: left})
	return changed
}

func (s *Inventory) put(entry kustomizev1.ResourceRef) bool {
	if i, known := s.index[entry.ID]; known {
		changed := s.entries[i] != entry
		s.entries[i] = entry
		return changed
	}
	s.index[entry.ID] = len(s.entries)
	s.entries = append(s.entries, entry)
	return true
}

// Has reports whether an object is listed, in any version.
func (s *Inventory) Has(candidate *unstructured.Unstructured) bool {
	_, known := s.index[InventoryID(candidate)]
	return known
}

// Without gives the objects that other does not list. Each has only its kind, version, namespace and name.
func (s *Inventory) Without(other *Inventory) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, key := range slices.Sorted(maps.Keys(s.index)) {
		if _, listed := other.index[key]; listed {
			continue
		}
		parsed, err := object.ParseObjMetadata(key)
		if err != nil {
			return nil, fmt.Errorf("status.inventory.entries[%d]: %q is not <namespace>_<name>_<group>_<kind>", s.index[key], key)
		}
		stub := &unstructured.Unstructured{}
		stub.SetGroupVersionKind(parsed.GroupKind.WithVersion(s.entries[s.index[key]].Version))
		stub.SetNamespace(parsed.Namespace)
		stub.SetName(parsed.Name)
		objects = append(objects, stub)
	}
	return objects, nil
}

// Status gives the inventory for a status, in the order in which its objects were added.
func (s *Inventory) Status() *kustomizev1.ResourceInventory {
	// The CRD refuses null for an empty list.
	return &kustomizev1.ResourceInventory{Entries: append([]kustomizev1.ResourceRef{}, s.entries...)}
}

// InventoryID names an object in an inventory.
func InventoryID(of *unstructured.Unstructured) string {
	return object.UnstructuredToObjMetadata(of).String()
}
