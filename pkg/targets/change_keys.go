package targets

import "strings"

// maxNameLength bounds a name in the history.
const maxNameLength = 253

// KeyChanges names the keys of a Secret or ConfigMap, or the fields of another kind, that a change adds, alters and removes.
type KeyChanges struct {
	Added, Changed, Removed []string
	// More counts those that the lists leave out.
	More int
}

func (e *edit) keyChanges() (keys KeyChanges) {
	add := func(names *[]string, f field) {
		switch {
		case f.isMetadata():
		case len(*names) == maxNames:
			keys.More++
		default:
			*names = append(*names, e.keyOf(f))
		}
	}
	for _, f := range e.changed {
		if f.exists {
			add(&keys.Changed, f)
		} else {
			add(&keys.Added, f)
		}
	}
	for _, f := range e.removed {
		add(&keys.Removed, f)
	}
	return keys
}

// deletedKeys are those that go with the live object.
func (s PlanInput) deletedKeys() KeyChanges {
	e := s.newEdit(s.Live)
	for leaf := range e.live.leaves() {
		if e.Record.find(leaf).flags != 0 {
			e.removed = append(e.removed, leaf)
		}
	}
	return e.keyChanges()
}

func (e *edit) keyOf(f field) string {
	name := e.nameOf(f)
	if name != Masked && e.owners.keyValue {
		name = f.step().Key
	}
	return strings.ToValidUTF8(name[:min(len(name), maxNameLength)], "")
}
