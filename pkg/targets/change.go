package targets

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"inlay.dev/inlay/pkg/template"
)

// Action is what a Change does to a target.
type Action int

// The actions.
const (
	// Leave writes nothing.
	Leave Action = iota
	// Await writes nothing, because the policy merges into a target that does not exist yet.
	Await
	Create
	Update
	Delete
	// Recreate deletes the target and creates it again.
	Recreate
	// Hold writes nothing, because the change would lose something and nobody has confirmed it.
	Hold
)

// Writes reports whether the action needs a Commit.
func (a Action) Writes() bool { return a != Leave && a != Await && a != Hold }

// Change is a planned write.
type Change struct {
	Action Action
	// Held is set with the action Hold.
	Held Held
	// ContentChanged means that more than metadata is written.
	ContentChanged bool
	// Removed names the keys or fields that go. Print it with List.
	Removed []string
	// Keys is what happens to the content, for the history.
	Keys KeyChanges
	// Empties means that the target is deleted, or loses its keys, because the stores gave no data.
	Empties bool
	// Conflict says whose write the change would undo, if it is a repair.
	Conflict Conflict

	manager string
	schema  template.Schema
	// live is the object that was judged. No write reaches another one of its name.
	live *unstructured.Unstructured
	// body is the whole next object.
	body *unstructured.Unstructured
	// replacement is the object that Recreate creates.
	replacement *unstructured.Unstructured
	// refused means that the update in body has been tried.
	refused bool
	record  func(stored *unstructured.Unstructured) *Record
}

// Conflict is another writer's part in a change.
type Conflict struct {
	// Manager is empty if the field managers do not tell.
	Manager string
	// Applies means that the manager uses server-side apply, and so will write the same again.
	Applies bool
	// Fields names what both write. An atomic map or list counts as one field.
	Fields string
}

// Preview is the target as the change would leave it, before the API server's defaults. It is nil where there would be none.
func (c Change) Preview(live *unstructured.Unstructured) *unstructured.Unstructured {
	if !c.Action.Writes() {
		return live.DeepCopy()
	}
	return c.body.DeepCopy()
}

// Record lists the ExternalSecret's fields in the object that is stored after the change.
// It is nil if the change neither wrote nor took over a target.
func (c Change) Record(stored *unstructured.Unstructured) *Record {
	if c.record == nil || stored == nil {
		return nil
	}
	return c.record(stored)
}
