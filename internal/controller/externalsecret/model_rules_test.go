package externalsecret_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// objectID names a target.
type objectID struct{ kind, name string }

func (id objectID) targetKind() targetKind {
	return map[string]targetKind{secret.kind: secret, configMap.kind: configMap, widget.kind: widget}[id.kind]
}

// declaration is what the user has written in the ExternalSecret.
type declaration struct {
	target                              objectID
	creation, deletion, update, refresh string
	immutable, keep, adopt              bool
	// fields are those that it renders.
	fields    []string
	templated bool
}

// frozen reports whether the policies forbid every change to what a target has.
func (d declaration) frozen() bool {
	return d.update == "IfNotExists" || d.immutable && d.update != "Recreate"
}

// tenure is how far an object is the ExternalSecret's.
type tenure int

const (
	notHeld tenure = iota
	heldAsOrphan
	heldAsOwner
)

func (d declaration) tenure() tenure {
	return map[string]tenure{"Orphan": heldAsOrphan, "Owner": heldAsOwner}[d.creation]
}

// modelObject is what the model knows of a target. It outlasts a restore.
type modelObject struct {
	tenure tenure
	// theirs are the fields that other managers wrote.
	theirs keys
}

// rules says, from the documentation alone, which writes the controller may make.
type rules struct {
	// declared ends with the present declaration. The others are earlier ones that a sync may still be acting on.
	declared []declaration
	objects  map[objectID]*modelObject
	// secretMissing and deleting say that the store lacks its secret, and that the ExternalSecret is being deleted.
	secretMissing, deleting bool

	// password is the digest of the generated value that is in use.
	password string
	// handMade has the digests of values that others wrote where nothing could tell them from generated ones.
	handMade map[string]bool
	// These last until a sync is recorded. refreshDue stands for all that replaces a value without keep, and
	// requested for regenerate and confirm.
	refreshDue, requested, statusLost bool
	// targetDeleted lasts until a value is written, and kept means that a kept Secret has the password.
	targetDeleted, kept bool
	// unattributed means that the value was restored with neither marks nor field managers, so a merge cannot tell it from a placeholder.
	unattributed bool

	violations []string
}

func (r *rules) violate(format string, args ...any) {
	r.violations = append(r.violations, fmt.Sprintf(format, args...))
}

func (r *rules) anyDeclared(test func(declaration) bool) bool {
	return slices.ContainsFunc(r.declared, test)
}

func (r *rules) object(id objectID) *modelObject {
	if r.objects[id] == nil {
		r.objects[id] = &modelObject{theirs: keys{}}
	}
	return r.objects[id]
}

// mayHold reports whether the object is held as d asks, or may be taken over.
func (r *rules) mayHold(d declaration, id objectID) bool {
	known := r.object(id)
	if d.target != id || d.tenure() == notHeld {
		return false
	}
	if known.tenure >= d.tenure() || d.adopt {
		return true
	}
	for field := range known.theirs {
		// IfNotExists leaves a list that exists as it is.
		inKeptList := d.frozen() && strings.HasPrefix(field, "hosts:") && slices.Contains(d.fields, ourHostItem)
		if field == fluxLabel && d.creation == "Owner" || !isMetadataField(field) && !slices.Contains(d.fields, field) && !inKeptList {
			return false
		}
	}
	return true
}

// observe takes in a state of an object, since the controller can take over an object or a value without a write.
func (r *rules) observe(id objectID, fields keys) {
	known := r.object(id)
	maps.DeleteFunc(known.theirs, func(field, value string) bool { return fields[field] != value })
	for _, d := range r.declared {
		if len(fields) > 0 && r.mayHold(d, id) {
			known.tenure = max(known.tenure, d.tenure())
		}
		for _, field := range generatedFields {
			value, isTheirs := known.theirs[field]
			if isTheirs && d.target == id && (d.frozen() || r.statusLost || r.targetDeleted) {
				r.handMade[digestOf(field, value)] = true
			}
			if isTheirs && r.handMade[digestOf(field, value)] && r.mayHold(d, id) && !d.frozen() && slices.Contains(d.fields, field) {
				delete(known.theirs, field)
			}
		}
	}
}

// trustWhatIsRestored takes in a restore. A backup may be older than the status, so any value in it may be a generated one.
func (r *rules) trustWhatIsRestored() {
	for _, known := range r.objects {
		for _, field := range generatedFields {
			if value, isTheirs := known.theirs[field]; isTheirs {
				r.handMade[digestOf(field, value)] = true
			}
		}
	}
}

// judgeWrite checks a create, an update or a re-creation by the controller. before is nil for a create.
func (r *rules) judgeWrite(id objectID, before, after *unstructured.Unstructured) {
	known, was, is := r.object(id), fieldsIn(id.targetKind(), before), fieldsIn(id.targetKind(), after)
	for field, value := range known.theirs {
		if is[field] != value && !r.anyDeclared(func(d declaration) bool { return r.mayLose(d, id, field, was) }) {
			r.violate("a field of another manager is lost: %s of %v was %q, and is %q", field, id, value, is[field])
		}
	}

	next := notHeld
	for _, d := range r.declared {
		if r.mayHold(d, id) {
			next = max(next, d.tenure())
		}
	}
	if owner := metav1.GetControllerOf(after); owner == nil {
		known.tenure = next
	} else if next == heldAsOwner {
		known.tenure = heldAsOwner
	} else if before == nil || !metav1.IsControlledBy(before, &metav1.ObjectMeta{UID: owner.UID}) {
		r.violate("an object that was not rightly adopted has got an owner: %v, where others wrote %v", id, known.theirs)
	}

	for _, field := range generatedFields {
		if is[field] == "" || is[field] == was[field] {
			continue
		}
		digest := digestOf(field, is[field])
		if r.password != "" && digest != r.password && !r.handMade[digest] && !r.anyDeclared(func(d declaration) bool { return r.mayReplace(d, was) }) {
			r.violate("a generated value has changed: %s of %v was %q, and is %q", field, id, was[field], is[field])
		}
		r.kept, r.unattributed = r.kept && digest == r.password, r.unattributed && digest == r.password
		r.password, r.targetDeleted = digest, false
	}
	r.observe(id, is)
}

// mayLose reports whether d lets another manager's field be overwritten or removed.
func (r *rules) mayLose(d declaration, id objectID, field string, was keys) bool {
	switch {
	case d.target != id || d.creation == "None" || d.frozen():
		return false
	case d.tenure() == notHeld:
		return slices.Contains(d.fields, field)
	}
	isKey := id.kind != widget.kind && !isMetadataField(field)
	inOurList := strings.HasPrefix(field, "hosts:") && (slices.Contains(d.fields, ourHostItem) || was[ourHostItem] != "")
	return r.mayHold(d, id) && (slices.Contains(d.fields, field) || isKey || inOurList)
}

// mayReplace reports whether d lets a new password into a target that had these fields.
func (r *rules) mayReplace(d declaration, was keys) bool {
	has := func(field string) bool { return was[field] != "" && digestOf(field, was[field]) == r.password }
	recovers := func(field string) bool { return has(field) && slices.Contains(d.fields, field) }
	switch {
	case r.requested:
		return true
	case d.keep && r.kept:
		return false
	case r.targetDeleted, r.statusLost && (!slices.ContainsFunc(generatedFields, recovers) || r.unattributed && d.tenure() == notHeld):
		return true
	case d.keep || d.refresh == "CreatedOnce":
		return false
	}
	return r.refreshDue
}

// judgeDeletion checks a deletion by the controller, and reports whether it is to create the object again.
func (r *rules) judgeDeletion(id objectID) (recreates bool) {
	if r.object(id).tenure != heldAsOwner {
		r.violate("an object that was neither created nor rightly adopted is deleted: %v", id)
	}
	recreates = r.anyDeclared(func(d declaration) bool { return d.target == id && d.update == "Recreate" })
	dropped := r.anyDeclared(func(d declaration) bool {
		return d.creation == "Owner" && (d.target != id || d.deletion == "Delete" && (r.secretMissing || r.deleting))
	})
	if !recreates && !dropped {
		r.violate("an object is deleted, and no policy says so: %v", id)
	}
	return recreates && !dropped
}

// judgeCollection checks a deletion by the garbage collector.
func (r *rules) judgeCollection(id objectID) {
	if r.object(id).tenure != heldAsOwner {
		r.violate("an object that was neither created nor rightly adopted is collected: %v", id)
	}
}
