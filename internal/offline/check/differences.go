package check

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/offline/mask"
)

const (
	added   = "be added"
	changed = "change"
	removed = "be removed"
)

// difference is a place where two objects differ. A list counts as one value.
type difference struct {
	path []string
	verb string
}

// place is for comparing, and may hold part of a value. mask.Keys gives the text to print.
func (d difference) place() string { return fmt.Sprintf("%q", d.path) }

func without(found []difference, places []string) []difference {
	return slices.DeleteFunc(found, func(d difference) bool { return slices.Contains(places, d.place()) })
}

// differences compares what templates write. Either object may be nil.
func differences(before, after *unstructured.Unstructured) []difference {
	return appendDifferences(nil, nil, written(before), written(after))
}

func written(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	// JSON gives the whole numbers of either side one type.
	var fields map[string]any
	encoded, _ := json.Marshal(object.Object)
	decoder := json.NewDecoder(strings.NewReader(string(encoded)))
	decoder.UseNumber()
	_ = decoder.Decode(&fields)
	for _, path := range [][]string{{"ownerReferences"}, {"labels", v1.LabelManaged}, {"labels", v1.LabelCreatedBy}, {"annotations", v1.AnnotationDataHash}} {
		unstructured.RemoveNestedField(fields, append([]string{"metadata"}, path...)...)
	}
	return fields
}

func appendDifferences(found []difference, parent []string, before, after map[string]any) []difference {
	keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		path := append(slices.Clone(parent), key)
		old, had := before[key]
		fresh, has := after[key]
		oldMap, wasMap := old.(map[string]any)
		freshMap, isMap := fresh.(map[string]any)
		switch {
		case (wasMap || !had) && (isMap || !has):
			found = appendDifferences(found, path, oldMap, freshMap)
		case !had:
			found = append(found, difference{path, added})
		case !has:
			found = append(found, difference{path, removed})
		case !reflect.DeepEqual(old, fresh):
			found = append(found, difference{path, changed})
		}
	}
	return found
}

// asStored moves the stringData of a Secret in a file to where the API server would.
func asStored(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object == nil || object.GetKind() != v1.SecretKind {
		return object
	}
	object = object.DeepCopy()
	texts, _, _ := unstructured.NestedStringMap(object.Object, "stringData")
	for key, text := range texts {
		// This fails only where data is no map, which no comparison could fix.
		_ = unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
	}
	delete(object.Object, "stringData")
	return object
}

func list(found []difference, keys *mask.Keys) string {
	var names []string
	for _, difference := range found {
		names = append(names, keys.Path(difference.path))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
