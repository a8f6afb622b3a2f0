package repo

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"inlay.dev/inlay/internal/offline/mask"
)

// Images finds those that an object runs, by their container's name or else by their field. Each is a string, or a mask.Hidden if fields has such.
func Images(id ID, fields map[string]any) map[string]any {
	found := map[string]any{}
	// Flux's objects only pass images on, or watch them.
	if id.Kind == "CustomResourceDefinition" || strings.Contains(id.Group, "fluxcd.") {
		return found
	}
	var visit func(node any, place string)
	visit = func(node any, place string) {
		items, _ := node.([]any)
		for _, item := range items {
			fields, _ := item.(map[string]any)
			name, _ := fields["name"].(string)
			visit(item, cmp.Or(name, place))
		}
		fields, _ := node.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			value := fields[key]
			if volume, isMap := value.(map[string]any); isMap && key == "image" && volume["reference"] != nil {
				value = volume["reference"]
			}
			text, _ := value.(string)
			if _, isHidden := value.(mask.Hidden); (key == "image" || key == "imageName") && (isHidden || text != "") {
				name := place
				for found[name] != nil {
					name += "_"
				}
				found[name] = value
			} else if key != "metadata" {
				visit(value, key)
			}
		}
	}
	visit(fields["spec"], "spec")
	return found
}
