package targets

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// overlay copies from into onto. Maps merge at every depth; anything else that onto has stays unless overwrite is set.
func overlay(onto, from map[string]any, overwrite bool) {
	for key, value := range from {
		present, has := onto[key]
		presentMap, presentIsMap := present.(map[string]any)
		if valueMap, isMap := value.(map[string]any); isMap && presentIsMap {
			overlay(presentMap, valueMap, overwrite)
		} else if overwrite || !has {
			onto[key] = runtime.DeepCopyJSONValue(value)
		}
	}
}

// withLiveValues is want, but with live's value in each field that live has.
func withLiveValues(want, live map[string]any) map[string]any {
	merged := maps.Clone(want)
	for key, value := range want {
		present, has := live[key]
		presentMap, presentIsMap := present.(map[string]any)
		if valueMap, isMap := value.(map[string]any); isMap && presentIsMap {
			merged[key] = withLiveValues(valueMap, presentMap)
		} else if has {
			merged[key] = present
		}
	}
	return merged
}

// prune removes from object the fields that are ours alone and are not in want.
// Lists stay: to own one says nothing of who wrote its items.
func prune(object, want map[string]any, ours, theirs fieldSet) {
	for key, children := range ours {
		name, isField := strings.CutPrefix(key, "f:")
		if !isField || children == nil {
			continue
		}
		wanted, isWanted := want[name]
		switch value := object[name].(type) {
		case []any:
			continue
		case map[string]any:
			wantedMap, _ := wanted.(map[string]any)
			if prune(value, wantedMap, children, theirs[key]); len(value) > 0 {
				continue
			}
		}
		if !isWanted && theirs[key] == nil {
			delete(object, name)
		}
	}
}

// mapAt gives the map under these fields, not a copy, or nil.
func mapAt(object map[string]any, fields ...string) map[string]any {
	for _, field := range fields {
		object, _ = object[field].(map[string]any)
	}
	return object
}

// content is an object without its metadata and status. It shares its values with the object.
func content(object *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(object.Object)
	delete(fields, "metadata")
	delete(fields, "status")
	return fields
}
