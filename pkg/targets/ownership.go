package targets

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// fieldSet is a tree from metadata.managedFields. A key is "f:" and a field's name, "k:" and the keys of a list item,
// "v:" and a list item's value, or "." for the node itself.
type fieldSet map[string]fieldSet

// managedBy unites the fields of the managers that match. Writes to subresources are no part of a target.
func managedBy(live *unstructured.Unstructured, matches func(metav1.ManagedFieldsEntry) bool) fieldSet {
	united := fieldSet{}
	for _, entry := range live.GetManagedFields() {
		var set fieldSet
		// The API server wrote the tree. If it were unreadable, owning nothing removes nothing.
		if entry.Subresource == "" && entry.FieldsV1 != nil && matches(entry) && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &set) == nil {
			united.add(set)
		}
	}
	return united
}

func ownedBy(live *unstructured.Unstructured, manager string) fieldSet {
	owned := managedBy(live, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager })
	// Whoever made a map or list still owns it when all its entries are others'. That is written as owning a whole value is.
	owned.at("metadata").dropBare("labels", "annotations", "finalizers", "ownerReferences")
	if owned.dropBare("metadata"); isKeyValue(live) {
		owned.dropBare(dataFields...)
	}
	return owned
}

func (s fieldSet) dropBare(fields ...string) {
	for _, field := range fields {
		if len(s.at(field)) == 0 {
			delete(s, "f:"+field)
		}
	}
}

func (s fieldSet) add(other fieldSet) {
	for key, children := range other {
		if s[key] == nil {
			s[key] = fieldSet{}
		}
		s[key].add(children)
	}
}

// at gives the subtree under these fields, or nil if nothing there is in the set.
func (s fieldSet) at(fields ...string) fieldSet {
	for _, field := range fields {
		s = s["f:"+field]
	}
	return s
}

// pick copies the parts of an object that are in the set.
func (s fieldSet) pick(object map[string]any) map[string]any {
	picked := map[string]any{}
	for key, children := range s {
		if name, isField := strings.CutPrefix(key, "f:"); isField {
			if value, present := object[name]; present {
				picked[name] = children.pickValue(value)
			}
		}
	}
	return picked
}

func (s fieldSet) pickValue(value any) any {
	if len(s) == 0 {
		return runtime.DeepCopyJSONValue(value)
	}
	switch value := value.(type) {
	case map[string]any:
		return s.pick(value)
	case []any:
		picked := []any{}
		for _, item := range value {
			if children := s.item(item); children != nil {
				picked = append(picked, children.pickValue(item))
			}
		}
		return picked
	}
	return value
}

// item gives the subtree of one item of a list, or nil if the item is not in the set.
func (s fieldSet) item(item any) fieldSet {
	fields, isMap := item.(map[string]any)
	if !isMap {
		return s["v:"+string(canonical(item))]
	}
	for key, children := range s {
		var identity map[string]json.RawMessage
		if text, isItem := strings.CutPrefix(key, "k:"); !isItem || json.Unmarshal([]byte(text), &identity) != nil {
			continue
		}
		if !slices.ContainsFunc(slices.Collect(maps.Keys(identity)), func(name string) bool { return !sameJSON(identity[name], fields[name]) }) {
			return children
		}
	}
	return nil
}

// canonical gives equal bytes for equal JSON values, whichever Go type holds a number.
func canonical(value any) []byte {
	// Unstructured content always encodes.
	text, _ := json.Marshal(value)
	return text
}

func sameJSON(a, b any) bool { return bytes.Equal(canonical(a), canonical(b)) }
