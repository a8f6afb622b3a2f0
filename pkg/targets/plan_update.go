package targets

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/tracking"
)

// planUpdate works out the change to a target that exists.
func (s PlanInput) planUpdate() (Change, error) {
	es, target, desired := s.ExternalSecret, &s.ExternalSecret.Spec.Target, s.Desired
	// Only what is provably ours may be deleted to make room.
	recreates := target.UpdatePolicy == v1.UpdateRecreate && metav1.IsControlledBy(s.Live, es) && desired != nil
	frozen := target.Immutable && !recreates

	edit := s.newEdit(s.Live)
	if desired == nil {
		// With no data to put in their place, only our own keys go: a mistyped remote key must not empty what others wrote.
		desired, edit.retainMetadata = withoutContent(es), true
	} else {
		edit.keep = target.UpdatePolicy == v1.UpdateIfNotExists || frozen
		edit.exclusive = !target.Creation().Merges() && !edit.keep
		edit.retainContent, edit.retainMetadata = desired.repair, desired.repair
	}
	next, ours, err := edit.run(desired)
	if s.Desired == nil && len(edit.removed) == 0 && (s.adopts() || target.Creation().Merges() && len(s.Record.entries) == 0) {
		return Change{Action: Leave}, nil
	}
	if s.adopts() {
		if err := edit.checkAdoption(); err != nil {
			return Change{}, err
		}
	}
	if frozen {
		edit = s.newEdit(s.Live)
		edit.keep, edit.retainContent, edit.retainMetadata = true, true, true
		next, ours, err = edit.run(withoutContent(es))
	}
	if err != nil {
		return Change{}, err
	}

	change := Change{Action: Update, manager: es.FieldManager(), schema: edit.live.schema, live: s.Live, body: next, record: edit.recorder(ours, desired)}
	setMarks(es, next)
	next.SetOwnerReferences(s.nextOwners(desired))
	change.ContentChanged = !sameJSON(withoutFlag(next), withoutFlag(s.Live))
	if change.ContentChanged && !isKeyValue(next) {
		// External Secrets Operator's hash of a custom resource would be out of date.
		delete(mapAt(next.Object, "metadata", "annotations"), v1.AnnotationDataHash)
	}
	removed := slices.DeleteFunc(slices.Clone(edit.removed), field.isMetadata)
	change.Removed, change.Empties = edit.namesOf(removed), s.Desired == nil && len(removed) > 0

	switch {
	case !edit.isWorthWriting(next):
		change.Action = Leave
	case recreates && (s.Immutable || target.Immutable && change.ContentChanged):
		change.Action, change.refused, change.replacement = Recreate, s.Immutable, edit.replacement(next, ours)
	}
	if change.Action != Leave {
		change.Conflict, change.Keys = edit.conflict(), edit.keyChanges()
	}
	return s.holdIfSurprising(change, edit), nil
}

func withoutFlag(object *unstructured.Unstructured) map[string]any {
	fields := content(object)
	if isKeyValue(object) {
		delete(fields, "immutable")
	}
	return fields
}

// isWorthWriting is false if next differs at most by copies of the ExternalSecret's labels and annotations that do no harm.
// Argo CD's are not among those, since it would prune the target.
func (e *edit) isWorthWriting(next *unstructured.Unstructured) bool {
	live := e.Live
	for _, f := range e.removed {
		if key := f.step().Key; f.isMetadata() && !isCopied(e.ExternalSecret, key) && tracking.Tool(key) != tracking.ArgoCD {
			live = live.DeepCopy()
			metadata, kind := mapAt(live.Object, "metadata"), f.path[1].Key
			delete(mapAt(metadata, kind), key)
			setUnlessEmpty(metadata, kind, mapAt(metadata, kind))
		}
	}
	return !sameJSON(next.Object, live.Object)
}

func (e *edit) recorder(ours share, desired *Desired) func(*unstructured.Unstructured) *Record {
	return func(stored *unstructured.Unstructured) *Record {
		record, root := e.Record.emptied(), e.fieldsOf(stored)
		record.addSelectors(root.fields(), e.selectors)
		record.addShare(root.selecting(record.selectors, false), ours, desired.names)
		for _, path := range e.places {
			if place := placeAt(root.fields(), path); place.exists {
				record.add(place, rendered|byIndex)
			}
		}
		for _, path := range e.siblings {
			record.add(placeAt(root.fields(), path), byIndex|sibling)
		}
		return record
	}
}

// replacement is next as a new object. It leaves out what the API server gave the old one, and keeps what others wrote.
func (e *edit) replacement(next *unstructured.Unstructured, ours share) *unstructured.Unstructured {
	record, root := e.Record.emptied(), e.fieldsOf(next)
	record.addShare(root, ours, Namer{})
	owners := ownershipOf(next, root)
	fields := root.filter(func(leaf field) bool {
		return record.find(leaf).flags != 0 || len(owners.managers) == 0 || len(owners.claims(leaf.path)) > 0
	})

	object := blank(e.ExternalSecret)
	for _, name := range []string{"type", "immutable"} {
		if value, present := next.Object[name]; present && isKeyValue(next) {
			object.Object[name] = value
		}
	}
	setFields(object, fields, next)
	setMarks(e.ExternalSecret, object)
	object.SetOwnerReferences(next.GetOwnerReferences())
	return object
}

// conflict finds the other manager of the fields that the edit changes.
func (e *edit) conflict() (found Conflict) {
	var names []string
	for _, f := range slices.Concat(e.changed, e.removed) {
		if len(names) > maxNames {
			break
		}
		name := e.nameOf(f)
		for _, claim := range e.owners.claims(f.path) {
			if claim.name == e.ExternalSecret.FieldManager() {
				continue
			}
			if found.Manager == "" {
				found.Manager, found.Applies = claim.name, claim.applies
			}
			if len(claim.path) < len(f.path) && (name != Masked || e.Desired != nil && e.Desired.names.showsAll(claim.path)) {
				name = claim.path.String()
			}
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if found.Fields = List(names); len(names) == 0 {
		found.Fields = "metadata"
	}
	if found.Manager == "" {
		found.Manager = LastWriter(e.ExternalSecret, e.Live)
	}
	return found
}
