package targets

import "slices"

// share has the shape of a value, and says which parts of it go into the next Record.
type share struct {
	// flags, if set, hold for every leaf of the value.
	flags  flags
	fields map[string]share
	items  []share
}

func (s share) of(child field) share {
	switch step := child.step(); {
	case s.flags != 0:
		return s
	case !step.IsIndex:
		return s.fields[step.Key]
	case step.Index < len(s.items):
		return s.items[step.Index]
	}
	return share{}
}

// addShare takes the values from the stored object, since the API server may have changed what was sent.
func (r *Record) addShare(stored field, ours share, names Namer) {
	if !stored.isLeaf() {
		for _, child := range stored.children() {
			// A selected item is never ours to remove, even if we created the object: nothing would put it back.
			if !stored.isSelected() || !slices.Contains(stored.selection.keys, child.step().Key) {
				r.addShare(child, ours.of(child), names)
			}
		}
		return
	}
	if ours.flags == 0 {
		return
	}
	if !names.showsAll(stored.path) {
		ours.flags |= unnamed
	}
	r.add(stored, ours.flags)
}
