package targets

import (
	"slices"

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
	wanted, find := f, itemFinder(live, matched)
	wanted.value, wanted.selection = want, nil
	for _, item := range wanted.children() {
		at := find(item)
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

// itemFinder gives a function that finds the index of the live item, not yet matched, that a rendered one stands for, or -1.
// It compares only likely pairs, since a list may have thousands of items.
func itemFinder(live []field, matched []bool) func(item field) int {
	byID, byContent := make(map[string]int, len(live)), map[string][]int{}
	for at, item := range live {
		if byID[item.id] = at; item.fields() != nil {
			content := string(canonical(item.withoutDefaults()))
			byContent[content] = append(byContent[content], at)
		}
	}
	return func(item field) int {
		if at, found := byID[item.id]; found && !matched[at] {
			return at
		}
		if item.keys != nil || item.fields() == nil {
			return -1
		}
		content := string(canonical(item.withoutDefaults()))
		for i, at := range byContent[content] {
			if !matched[at] && live[at].equals(item.value) {
				byContent[content] = slices.Delete(byContent[content], i, i+1)
				return at
			}
		}
		return -1
	}
}

// withoutDefaults leaves out the fields for which the schema has a default, so it is the same before and after the API server adds them.
func (f field) withoutDefaults() any {
	if _, isList := f.value.([]any); !isList && f.fields() == nil {
		return f.value
	}
	parts := map[string]any{}
	for _, child := range f.children() {
		// An item of a list that equals its default inherits all of itself.
		if f.isItem {
			child.inherited = nil
		}
		if part := child.withoutDefaults(); part != nil && child.defaultValue() == nil {
			parts[child.path[len(f.path):].String()] = part
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return parts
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
