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
