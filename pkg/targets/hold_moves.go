package targets

import (
	"slices"
	"strings"

	"inlay.dev/inlay/internal/kube/fieldpath"
)

// movedOnto lists the values of others that a path target overwrites because an edit has moved it to their list item.
// A path that is merely added overwrites unasked, as any first write under Merge does. The edit may be nil.
func (e *edit) movedOnto() []field {
	if e == nil || !e.Risks.SpecChanged || !e.ExternalSecret.Spec.Target.Creation().Merges() {
		return nil
	}
	overwritten := slices.DeleteFunc(slices.Clone(e.changed), func(f field) bool {
		inItem := f.selectedItem() != "" || strings.HasPrefix(f.id, placePrefix)
		// An item that is rendered into a list joins the others.
		return !inItem || f.isItem || f.value == nil || f.value == "" || f.isDefault() || e.Record.find(f).flags != 0 || e.wrote(f)
	})
	if len(overwritten) == 0 {
		return nil
	}
	places := slices.DeleteFunc(e.Record.intactPlaces(e.live), func(place field) bool { return e.Record.find(place).flags&sibling != 0 })
	if !e.leavesAnItem(places) {
		return nil
	}

	// A path may name the same field in another way, as when a selector takes the place of an index.
	ours := map[string]bool{}
	for _, f := range slices.AppendSeq(places, e.live.leaves()) {
		if e.Record.find(f).flags&rendered != 0 {
			ours[e.located(f.path)] = true
		}
	}
	return slices.DeleteFunc(overwritten, func(f field) bool { return ours[e.located(f.path)] })
}

// leavesAnItem reports whether something that was last written into a list item no longer is. places are those set by index.
func (e *edit) leavesAnItem(places []field) bool {
	current := map[string]bool{}
	for _, path := range slices.Concat(e.selectors, e.places) {
		current[path.String()] = true
	}
	return slices.ContainsFunc(e.Record.selectors, func(path fieldpath.Path) bool { return !current[path.String()] }) ||
		slices.ContainsFunc(places, func(place field) bool { return !current[place.path.String()] }) ||
		slices.ContainsFunc(e.removed, func(f field) bool { return f.selectedItem() != "" })
}

// located spells a path with the indexes that its selectors have in the live object.
func (e *edit) located(path fieldpath.Path) string {
	if indexed, err := path.Locate(e.live.fields()); err == nil {
		path = indexed
	}
	return path.String()
}
