package targets

import (
	"fmt"
	"maps"
	"slices"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

// Under a merge policy, a path target writes into a list item of others. It names the item by a selector or by an index.

// takeSelected moves from want to e.selected the items that only hold what paths wrote through selectors.
func (e *edit) takeSelected(want map[string]any, items []selectedItem) {
	items = slices.DeleteFunc(slices.Clone(items), func(item selectedItem) bool { return !item.added || hasIndex(item.path) })
	if err := checkSelected(items, e.live.fields(), e.ExternalSecret.TargetReference()); err != nil {
		e.errs = append(e.errs, err)
	}
	// An item inside another must leave it first.
	slices.SortStableFunc(items, func(a, b selectedItem) int { return len(b.path) - len(a.path) })
	e.selected = map[string]map[string]any{}
	for _, item := range items {
		fields := placeAt(want, item.path).fields()
		item.path.Delete(want)
		for _, field := range item.path[len(item.path)-1].Selector.Fields() {
			delete(fields, field.Name)
		}
		if live, err := item.path.Locate(e.live.fields()); err == nil {
			// Two selectors can find the same item.
			if earlier := e.selected[live.String()]; earlier != nil {
				layOver(fields, earlier)
			}
			e.selected[live.String()], e.selectors = fields, append(e.selectors, item.path)
		}
	}
	e.live = e.live.selecting(e.selectors, false)
}

// renderedInto gives what paths wrote into a selected item, or nil if the field is no such item.
func (e *edit) renderedInto(f field) map[string]any {
	if !f.isSelected() {
		return nil
	}
	return e.selected[f.path.String()]
}

// takeIndexed removes from want the lists that only hold places set by index, and gives those places.
func takeIndexed(want map[string]any, paths []fieldpath.Path) (places []field) {
	for _, path := range paths {
		if place := placeAt(want, path); place.exists {
			places = append(places, place)
		}
	}
	for _, path := range paths {
		indexedList(path).Delete(want)
	}
	return places
}

// setPlace writes one place that a path with an index names. Such a place is never removed.
func (e *edit) setPlace(fields map[string]any, want field) {
	if _, err := want.path.Locate(fields); err != nil {
		// checkSelected reports it.
		return
	}
	e.places, e.selectors = append(e.places, want.path), append(e.selectors, want.path.Items()...)
	for depth, step := range want.path {
		if item := want.path[:depth+1]; step.IsIndex && e.isAnotherItem(item, want) {
			e.renamed = append(e.renamed, item)
		}
	}

	live := placeAt(e.live.fields(), want.path)
	live.schema = schemaAt(e.live.schema, want.path)
	if live.exists && (e.keep || live.equals(want.value)) {
		return
	}
	e.changed = append(e.changed, live)
	value := want.value
	if _, isMap := value.(map[string]any); isMap {
		value = layOver(live.value, value)
	}
	if err := want.path.Set(fields, value); err != nil {
		e.errs = append(e.errs, fmt.Errorf("spec.target.template.templateFrom: a path does not fit the live %s: %w", e.ExternalSecret.TargetReference(), err))
	}
}

// isAnotherItem reports whether the item at an index is not the one that want was last written to. It notes what tells that the next time.
func (e *edit) isAnotherItem(item fieldpath.Path, want field) bool {
	root := e.live.fields()
	name := placeAt(root, childPath(item, "name"))
	e.places = append(e.places, name.path)
	lastName, lastValue := e.Record.find(name), e.Record.find(placeAt(root, want.path))
	switch {
	case slices.Equal(name.path, want.path):
		// The name is what the path sets, so it tells nothing.
	case lastName.flags != 0 && !lastName.intact:
		return true
	case name.exists:
		hadNoName := lastName.flags == 0 && lastValue.flags != 0
		return hadNoName && !lastValue.intact
	}
	// An item that still has what was written to it is the same, whatever else has changed.
	return e.siblingsDiffer(item, want) && !lastValue.intact
}

// siblingsDiffer judges an item by the strings in it that no ExternalSecret sets.
func (e *edit) siblingsDiffer(item fieldpath.Path, want field) (differs bool) {
	root := e.live.fields()
	for _, key := range slices.Sorted(maps.Keys(placeAt(root, item).fields())) {
		_, isOurs := want.fields()[key]
		if len(want.path) > len(item) {
			isOurs = key == want.path[len(item)].Key
		}
		other := placeAt(root, childPath(item, key))
		isSet := func(by otherWriter) bool { return by.record.find(other).flags&rendered != 0 }
		if _, isText := other.value.(string); !isText || isOurs || slices.ContainsFunc(e.otherWriters, isSet) {
			continue
		}
		e.siblings = append(e.siblings, other.path)
		found := e.Record.find(other)
		differs = differs || found.flags&sibling != 0 && !found.intact
	}
	return differs
}
