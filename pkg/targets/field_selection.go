package targets

import (
	"slices"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

// selection tells how selectors reach a field. A Record knows a selected item by its selector, and so finds it wherever it moves.
type selection struct {
	// routes are the paths to selected items that pass through the field.
	routes []route
	// aliases are further ids of the field, one for each selector around it. The innermost is last.
	aliases []string
	// item is the alias of the nearest item around the field that this ExternalSecret selects.
	item string
	// itemPath is the path of that alias.
	itemPath fieldpath.Path
	// keys are the fields that those selectors compare, if the field itself is that item.
	keys []string
}

// route is a path that ends with a selector.
type route struct {
	path fieldpath.Path
	// others means that only another ExternalSecret uses it.
	others bool
}

// selecting gives the root of an object, with the items at these paths selected. A path through an index is no route: see setPlace.
func (f field) selecting(paths []fieldpath.Path, others bool) field {
	next := selection{}
	if f.selection != nil {
		next.routes = slices.Clone(f.selection.routes)
	}
	for _, path := range paths {
		if !hasIndex(path) {
			next.routes = append(next.routes, route{path, others})
		}
	}
	f.selection = next.orNil()
	return f
}

func (s selection) orNil() *selection {
	if len(s.routes)+len(s.aliases) == 0 {
		return nil
	}
	return &s
}

// below gives the selection of a child, whose id is its parent's and suffix. routes are those that go through the child.
func (s *selection) below(depth int, suffix string, routes []route) *selection {
	next := selection{item: s.item, itemPath: s.itemPath}
	for _, alias := range s.aliases {
		next.aliases = append(next.aliases, alias+suffix)
	}
	for _, route := range routes {
		if len(route.path) > depth+1 {
			next.routes = append(next.routes, route)
			continue
		}
		alias := "#" + route.path.String()
		if !slices.Contains(next.aliases, alias) {
			next.aliases = append(next.aliases, alias)
		}
		if !route.others {
			next.item, next.itemPath = alias, route.path
			for _, field := range route.path[depth].Selector.Fields() {
				next.keys = append(next.keys, field.Name)
			}
		}
	}
	return next.orNil()
}

func (f field) selectionOfChild(child field) *selection {
	if f.selection == nil {
		return nil
	}
	var routes []route
	for _, route := range f.selection.routes {
		if route.path[len(f.path)] == child.step() {
			routes = append(routes, route)
		}
	}
	return f.selection.below(len(f.path), child.id[len(f.id):], routes)
}

// selectItems gives each item of a list its selection. A selected item is no leaf, since single fields of it are ours.
func (f field) selectItems(items []field) {
	values, isList := f.value.([]any)
	if f.selection == nil || !isList {
		return
	}
	routes := map[int][]route{}
	for _, route := range f.selection.routes {
		if selector := route.path[len(f.path)].Selector; selector != "" {
			for _, index := range selector.Find(values) {
				routes[index] = append(routes[index], route)
			}
		}
	}
	for index := range items {
		item := &items[index]
		if item.selection = f.selection.below(len(f.path), item.id[len(f.id):], routes[index]); item.isSelected() {
			item.keys = slices.Concat(item.keys, item.selection.keys)
		}
	}
}

// isSelected reports whether the field is an item that this ExternalSecret names, or named, by a selector.
func (f field) isSelected() bool { return f.selection != nil && f.selection.keys != nil }

func (f field) aliases() []string {
	if f.selection == nil {
		return nil
	}
	return f.selection.aliases
}

// selectedItem names the nearest selected item around the field, and is empty if there is none.
func (f field) selectedItem() string {
	if f.selection == nil {
		return ""
	}
	return f.selection.item
}

// selectedPath is the field's path as the spec has it, with the selectors that lead to it in the place of indexes.
func (f field) selectedPath() fieldpath.Path {
	if f.selection == nil {
		return f.path
	}
	return slices.Concat(f.selection.itemPath, f.path[len(f.selection.itemPath):])
}
