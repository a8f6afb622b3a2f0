package targets

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/kube/schemas"
)

// ownsWhole reports whether a list that the ExternalSecret renders may hold nothing else.
func (e *edit) ownsWhole(list field) bool {
	return e.exclusive && !list.isMetadata() && !schemas.TraitsOf(list.schema).Granular
}

// mergeList keeps the items of others where they are. The ExternalSecret's own items take its earlier places, in the order of want.
func (e *edit) mergeList(f field, want []any, strict bool) outcome {
	if f.exists && e.keep && !f.isMetadata() && !schemas.TraitsOf(f.schema).Granular {
		return e.keepList(f)
	}
	strict = strict || e.ownsWhole(f)
	live := f.children()
	if f.isDefault() && !f.equals(want) {
		live = nil
	}

	results := make([]outcome, len(live))
	matched, isOurs := make([]bool, len(live)), make([]bool, len(live))
	var ours []outcome
	wanted := f
	wanted.value = want
	for _, item := range wanted.children() {
		at := slices.IndexFunc(live, func(candidate field) bool {
			return !matched[candidate.step().Index] && (candidate.id == item.id || item.keys == nil && item.fields() != nil && candidate.equals(item.value))
		})
		if at < 0 {
			e.changed = append(e.changed, item)
			ours = append(ours, outcome{value: item.value, exists: true, share: share{flags: rendered | written}})
			continue
		}
		matched[at], results[at] = true, e.mergeItem(live[at], item.value, strict)
		if isOurs[at] = strict || e.madeItem(live[at]); isOurs[at] {
			ours = append(ours, results[at])
		}
	}

	result, items := outcome{exists: true}, []any{}
	add := func(item outcome) {
		items, result.share.items = append(items, item.value), append(result.share.items, item.share)
	}
	for i, item := range live {
		if !matched[i] {
			results[i] = e.drop(item, strict)
		}
		switch isFree := isOurs[i] || !results[i].exists; {
		case !isFree:
			add(results[i])
		case len(ours) > 0:
			add(ours[0])
			ours = ours[1:]
		}
	}
	for _, item := range ours {
		add(item)
	}
	if result.value = items; len(items) == 0 {
		result.share.flags = e.flagsOfUnchanged(f)
	}
	return result
}

func (e *edit) mergeItem(item field, want any, strict bool) outcome {
	if item.keys == nil {
		return e.replace(item, want, strict)
	}
	return e.merge(item, want, strict)
}

// madeItem reports whether the ExternalSecret added an item, as opposed to a field of it.
func (e *edit) madeItem(item field) bool {
	if item.keys != nil {
		item = item.child(item.keys[0])
	}
	return e.Record.find(item).flags&written != 0
}

// keepList leaves an atomic list as the one value that it is. Which of its items are recorded does not change.
func (e *edit) keepList(f field) outcome {
	foreign := len(e.foreign)
	result := e.drop(f, false)
	e.foreign = e.foreign[:foreign]
	result.value, result.exists = f.value, true
	return result
}

// takeIndexed removes from want the lists that only hold places set by index, and gives those places.
func takeIndexed(want map[string]any, paths []fieldpath.Path) (places []field) {
	for _, path := range paths {
		if place := placeAt(want, path); place.exists {
			places = append(places, place)
		}
	}
	for _, path := range paths {
		var list []string
		for _, step := range outermostList(path) {
			list = append(list, step.Key)
		}
		unstructured.RemoveNestedField(want, list...)
		// Or the maps around the list would count as rendered empty.
		for list = list[:len(list)-1]; len(list) > 0 && len(mapAt(want, list...)) == 0; list = list[:len(list)-1] {
			unstructured.RemoveNestedField(want, list...)
		}
	}
	return places
}

// setPlace writes one place in a list whose items are not ours. Such a place is never removed.
func (e *edit) setPlace(fields map[string]any, want field) {
	e.places = append(e.places, want.path)
	for depth, step := range want.path {
		item := want.path[:depth+1]
		if !step.IsIndex || len(item) == len(want.path) {
			continue
		}
		name := placeAt(e.live.fields(), childPath(item, "name"))
		e.places = append(e.places, name.path)
		if found := e.Record.find(name); found.flags != 0 && !found.intact && !slices.Equal(name.path, want.path) || !name.exists && e.isAnotherItem(item, want.path) {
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

// isAnotherItem judges an item with no name by its other texts, which it notes for the next time.
// One that still has what was written to the place is the same item, whatever else has changed.
func (e *edit) isAnotherItem(item, place fieldpath.Path) (differs bool) {
	root := e.live.fields()
	fields := placeAt(root, item).fields()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		other := placeAt(root, childPath(item, key))
		isSet := func(by otherWriter) bool { return by.record.find(other).flags&rendered != 0 }
		if _, isText := other.value.(string); !isText || key == place[len(item)].Key || slices.ContainsFunc(e.otherWriters, isSet) {
			continue
		}
		e.siblings = append(e.siblings, other.path)
		found := e.Record.find(other)
		differs = differs || found.flags&sibling != 0 && !found.intact
	}
	return differs && !e.Record.find(placeAt(root, place)).intact
}
