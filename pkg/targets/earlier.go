package targets

import (
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
)

// Earlier is the output of an earlier sync, as far as an object still holds it. Generated and salted values exist nowhere else.
type Earlier struct {
	input PlanInput
	// all is the whole object, and trusted the part that a sync is taken to have written.
	all, trusted map[string]any
	// Recorded means that a Record vouches for the trusted part, and Marked that some ExternalSecret has written the object.
	Recorded, Marked bool
	// Synced means that the object is the one that the last sync wrote.
	Synced bool
}

// Earlier finds the ExternalSecret's output in the live object, which must exist.
func (s PlanInput) Earlier() *Earlier {
	root, target := s.fieldsOf(s.Live), &s.ExternalSecret.Spec.Target
	earlier := &Earlier{input: s, all: root.fields(), trusted: root.fields(), Marked: s.Live.GetLabels()[v1.LabelManaged] == "true"}
	earlier.Synced = s.Record != nil
	switch {
	case target.KeepsContent():
	case s.Record != nil:
		earlier.Recorded, earlier.Marked = true, true
		earlier.trusted = root.selecting(s.Record.selectors, false).filter(func(leaf field) bool { return s.Record.find(leaf).intact })
		for _, place := range s.Record.intactPlaces(root) {
			// The path came from this object.
			_ = place.path.Set(earlier.trusted, place.value)
		}
	case target.Creation().Merges():
		// Anything else is a placeholder that waits to be overwritten.
		owners := ownershipOf(s.Live, root)
		for _, path := range itemPathsOf(s.ExternalSecret) {
			root = root.selecting(path.Items(), false)
		}
		earlier.trusted = root.filter(func(leaf field) bool {
			claims := owners.claims(leaf.path)
			return len(claims) == 0 && earlier.Marked || slices.ContainsFunc(claims, claim.wroteMarks)
		})
		earlier.all = earlier.trusted
	}
	return earlier
}

// Reuse compares two renderings of the same inputs, which differ where they are salted or have placeholders.
type Reuse struct {
	// Desired is the first rendering with the earlier output in all those fields that it has.
	Desired *Desired
	// Reused counts them, and Missing those that it lacks. MissingMetadata is not part of Missing.
	Reused, Missing, MissingMetadata int
	// Present means that the object has one of them, whoever wrote it.
	Present bool
	// OthersDiffer means that a field which is the same in both renderings is not as it was, so the inputs have changed.
	OthersDiffer bool
}

// Reuse keeps the earlier output that rendering cannot give again. sameInputs means that the inputs are known not to have changed.
func (e *Earlier) Reuse(first, second *Desired, sameInputs bool) Reuse {
	var result Reuse
	fields, others := e.input.fieldsOf(first.Object).fields(), e.input.fieldsOf(second.Object).fields()
	next := e.input.fieldsOf(first.Object).fields()
	for _, scalar := range e.scalars(first) {
		old, isMetadata := counterpart(first, fields, e.trusted, scalar.path), scalar.path[0].Key == "metadata"
		varies := !sameValue(scalar.value, placeAt(others, scalar.path).value)
		differs := old != nil && !isMetadata && !sameValue(old, scalar.value)
		result.Present = result.Present || varies && counterpart(first, fields, e.all, scalar.path) != nil
		switch {
		// A date, or a choice among few, comes out the same twice in a row.
		case varies && old != nil, differs && sameInputs && e.Recorded:
			result.Reused++
			// The path came from this object.
			_ = scalar.path.Set(next, old)
		case varies && isMetadata:
			result.MissingMetadata++
		case varies:
			result.Missing++
		case differs:
			result.OthersDiffer = true
		}
	}
	result.Desired = new(*first)
	result.Desired.Object = first.Object.DeepCopy()
	setFields(result.Desired.Object, next, first.Object)
	setMarks(e.input.ExternalSecret, result.Desired.Object)
	return result
}

type scalar struct {
	path  fieldpath.Path
	value any
}

// scalars lists the strings, numbers and booleans of a rendering, also those inside list items.
func (e *Earlier) scalars(desired *Desired) (scalars []scalar) {
	var visit func(field)
	visit = func(f field) {
		for _, child := range f.children() {
			visit(child)
		}
		if _, isList := f.value.([]any); f.value != nil && f.fields() == nil && !isList {
			scalars = append(scalars, scalar{f.path, f.value})
		}
	}
	visit(e.input.fieldsOf(desired.Object))
	return scalars
}

// counterpart gives the value in earlier that stands for the one at path in a rendering, or nil.
// List items pair up by their selector, or else by name if they have one.
func counterpart(desired *Desired, rendering, earlier map[string]any, path fieldpath.Path) any {
	var node any = earlier
	// written is the path so far, with the selectors that name its items.
	var written fieldpath.Path
	for depth, step := range path {
		fields, _ := node.(map[string]any)
		items, _ := node.([]any)
		if node = fields[step.Key]; step.IsIndex {
			step = desired.stepTo(rendering, written, step)
			at := []int{step.Index}
			name := placeAt(rendering, childPath(path[:depth+1], "name")).value
			if step.Selector != "" {
				at = step.Selector.Find(items)
			} else if name != nil && !desired.isIndexed(written) {
				at[0] = slices.IndexFunc(items, func(item any) bool { fields, _ := item.(map[string]any); return sameValue(fields["name"], name) })
			}
			if len(at) == 1 && at[0] >= 0 && at[0] < len(items) {
				node = items[at[0]]
			}
		}
		written = append(written, step)
	}
	return node
}

// stepTo gives the selector that names an item of a list in the rendering, or index if there is none.
func (d *Desired) stepTo(rendering map[string]any, list fieldpath.Path, index fieldpath.Step) fieldpath.Step {
	item := []any{placeAt(rendering, itemPath(list, index.Index)).value}
	for _, selected := range d.selected {
		if last := len(selected.path) - 1; slices.Equal(selected.path[:last], list) && selected.path[last].Selector.Find(item) != nil {
			return selected.path[last]
		}
	}
	return index
}

// isIndexed reports whether a list is, or lies in, one whose places paths set by index.
func (d *Desired) isIndexed(list fieldpath.Path) bool {
	outermost := indexedList(itemPath(list, 0))
	return slices.ContainsFunc(d.indexed, func(place fieldpath.Path) bool { return slices.Equal(indexedList(place), outermost) })
}
