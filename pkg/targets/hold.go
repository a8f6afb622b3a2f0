package targets

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// Risks are the facts, beyond the objects themselves, that make a loss surprising.
type Risks struct {
	// SpecChanged means that the user has changed what is read or rendered since the last sync.
	SpecChanged bool
	// Retargeted means that the last sync wrote an object of another name or kind.
	Retargeted bool
	// StoreMoved means that a secret is missing from a store which points elsewhere than when it was last read.
	StoreMoved bool
	// ManyMissing means that too many targets of the same store have just been deleted or emptied.
	ManyMissing bool
	// Regenerated, if set, says which value Desired makes anew although nobody asked for that.
	Regenerated string
	// UnpushedBy, if set, names a PushSecret that is yet to push the live object to the store that Desired is from.
	UnpushedBy string
	// Confirmed is the ID of the hold that a person has approved.
	Confirmed string
}

// Held describes a change that waits for a person.
type Held struct {
	// ID is the same for as long as the same would be lost.
	ID      string
	Message string
	// ManyMissing and Unpushed mean that the risk of that name is among the causes.
	ManyMissing, Unpushed bool
}

// holdIfSurprising turns a change into a Hold unless it is harmless or confirmed. The edit is nil where there is no update.
func (s PlanInput) holdIfSurprising(change Change, edit *edit) Change {
	ref := s.ExternalSecret.TargetReference()
	loss := fmt.Sprintf("%s would lose %s", ref, List(change.Removed))
	if change.Action == Delete {
		loss = fmt.Sprintf("%s would be deleted", ref)
	}

	var held Held
	var causes []string
	switch loses := change.Empties || len(change.Removed) > 0 && edit.removedOwn() > 0; {
	case loses && s.Risks.StoreMoved:
		causes = append(causes, loss+", because a secret is missing from a store that now points elsewhere")
	case change.Empties && s.Risks.ManyMissing:
		causes, held.ManyMissing = append(causes, loss+", because its secret is missing, as those of many targets of its store suddenly are"), true
	case loses && s.ExternalSecret.Spec.Target.Deletion() == v1.DeletionRetain && !s.Risks.SpecChanged && edit.removesMost():
		causes = append(causes, loss+", which is most of what it holds, although the spec has not changed")
	}
	if edit != nil && len(edit.renamed) > 0 && change.ContentChanged {
		causes = append(causes, fmt.Sprintf("%s of %s has another name, or other fields, than when it was last written, so another item would be overwritten", edit.renamed[0], ref))
	}
	if overwritten := edit.overwritesOthers(); s.Risks.Retargeted && len(overwritten) > 0 {
		causes = append(causes, fmt.Sprintf("the target is now %s, which exists already, and taking it over would overwrite %s", ref, List(edit.namesOf(overwritten))))
	}
	moved := edit.movedOnto()
	if len(moved) > 0 {
		causes = append(causes, fmt.Sprintf("a path now leads to another list item of %s, and would overwrite %s, which someone else set", ref, List(edit.namesOf(moved))))
	}
	var unpushed []field
	if edit != nil && s.Risks.UnpushedBy != "" {
		unpushed = edit.setByOthers()
	}
	if held.Unpushed = len(unpushed) > 0; held.Unpushed {
		causes = append(causes, fmt.Sprintf("someone has changed %s of %s, which would be overwritten before PushSecret %s has pushed that", List(edit.namesOf(unpushed)), ref, s.Risks.UnpushedBy))
	}
	if s.Risks.Regenerated != "" {
		causes = append(causes, s.Risks.Regenerated)
	}
	if len(causes) == 0 {
		return change
	}

	parts := [][]byte{[]byte(ref.String()), []byte(s.Risks.Regenerated), fmt.Append(nil, change.Action == Delete)}
	if edit != nil {
		parts = append(parts, fmt.Append(nil, edit.renamed))
		for _, removed := range slices.DeleteFunc(slices.Clone(edit.removed), field.isMetadata) {
			parts = append(parts, []byte(removed.id))
		}
	}
	for _, f := range slices.Concat(moved, unpushed) {
		parts = append(parts, []byte(f.id))
	}
	if held.ID = hex.EncodeToString(s.Record.sum(parts...)); held.ID == s.Risks.Confirmed {
		return change
	}
	held.Message = strings.Join(causes, "; ")
	return Change{Action: Hold, Held: held}
}

// overwritesOthers lists the values that an adoption replaces without having been asked to. The edit may be nil.
func (e *edit) overwritesOthers() []field {
	if e == nil || !e.adopts() || e.ExternalSecret.Annotations[v1.AnnotationAdopt] == "true" {
		return nil
	}
	return e.setByOthers()
}

// setByOthers lists the values that the edit replaces, and that the ExternalSecret did not write.
func (e *edit) setByOthers() []field {
	return slices.DeleteFunc(slices.Clone(e.changed), func(f field) bool {
		return f.isMetadata() || f.isDefault() || !placeAt(e.live.fields(), f.path).exists || e.wrote(f)
	})
}

// removedOwn counts the recorded keys or fields that go.
func (e *edit) removedOwn() (count int) {
	for _, f := range e.removed {
		if !f.isMetadata() && (e.Record.find(f).flags&rendered != 0 || e.wrote(f)) {
			count++
		}
	}
	return count
}

// removesMost reports whether at least two, and more than half, of the ExternalSecret's keys or fields go.
// An item of a list that another takes the place of has only changed.
func (e *edit) removesMost() bool {
	removed, all := e.removedOwn(), 0
	for _, f := range e.changed {
		if f.isItem {
			removed -= len(slices.Collect(f.leaves()))
		}
	}
	for leaf := range e.live.leaves() {
		if !leaf.isMetadata() && !leaf.isDefault() && (e.Record.find(leaf).flags&rendered != 0 || e.wrote(leaf)) {
			all++
		}
	}
	return removed >= 2 && removed*2 > all
}
