package apischema

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"inlay.dev/inlay/internal/kube/leaves"
)

const unknownField = "is no field of this kind"

// nearest gives the first name that a key is a misspelling of, or nothing.
func nearest(key string, names []string) string {
	for edits := range min(3, len(key)/2) {
		for _, name := range names {
			if levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(name)) == edits {
				return name
			}
		}
	}
	return ""
}

// unknownIn judges a key that a built-in type lacks. Flux drops it before it applies the object, which loses a setting that was misspelt.
func unknownIn(goType reflect.Type, fields map[string]any, key, path string) Fault {
	unset := slices.DeleteFunc(slices.Sorted(maps.Keys(fieldsOf(goType))), func(name string) bool { return fields[name] != nil })
	if name := nearest(key, unset); name != "" {
		return Fault{UnknownField, path, unknownField + "; there is " + name}
	}
	return Fault{Unsure, path, unknownField + ", and has no effect"}
}

// mayBeNew reports whether a field is neither misspelt nor misplaced, so that a later release of a CRD may have it.
func mayBeNew(path string, crd map[string]any) bool {
	names := map[string]bool{}
	for steps := range leaves.All(crd) {
		if last := len(steps) - 1; last > 1 && steps[last-2] == "properties" {
			names[steps[last-1]] = true
		}
	}
	return nearest(path[strings.LastIndex(path, ".")+1:], slices.Collect(maps.Keys(names))) == ""
}
