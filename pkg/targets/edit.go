package targets

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/kube/fieldpath"
	"inlay.dev/inlay/internal/kube/tracking"
)

// edit lays what an ExternalSecret renders over a live object, field by field, and notes what that changes.
// Server-side apply cannot do this: it replaces an atomic map or list whole, and removes no key of another manager from a Secret.
type edit struct {
	PlanInput
	live         field
	owners       ownership
	otherWriters []otherWriter
	// keep means that nothing that the live object has is changed or removed.
	keep bool
	// exclusive means that the keys of others go from a Secret or ConfigMap, and their items from a rendered atomic list.
	exclusive bool
	// retainContent and retainMetadata mean that the recorded fields stay although they are not rendered.
	retainContent, retainMetadata bool

	// selected holds what is rendered into selected items of others, by their paths with indexes in the live object.
	selected map[string]map[string]any

	// changed lists the fields that are added or overwritten, and removed those that go.
	changed, removed []field
	// foreign lists the fields of others that are not rendered, whether they stay or go.
	foreign []field
	// renamed lists the list items that have another name than when a place in them was set by index.
	renamed []fieldpath.Path
	// places and siblings are recorded by their indexes.
	places, siblings []fieldpath.Path
	// selectors are the paths of the selected items that the next Record needs.
	selectors []fieldpath.Path
	errs      []error
}

type otherWriter struct {
	*v1.ExternalSecret
	record *Record
}

// has reports whether the writer's last sync left a leaf as it is now, with this flag.
func (w otherWriter) has(f field, flag flags) bool {
	found := w.record.find(f)
	return found.intact && found.flags&flag != 0
}

// manages holds also for a write whose status is not stored yet.
func (w otherWriter) manages(f field, owners ownership) bool {
	return slices.ContainsFunc(owners.claims(f.path), func(claim claim) bool { return claim.name == w.FieldManager() && len(claim.path) == len(f.path) })
}

// outcome is what becomes of a field.
type outcome struct {
	value  any
	exists bool
	share  share
	// foreign means that some of what stays is someone else's, and released that some of it was ours and is no longer rendered.
	foreign, released bool
}

func (s PlanInput) newEdit(live *unstructured.Unstructured) *edit {
	e := &edit{PlanInput: s, live: s.fieldsOf(live).selecting(s.Record.selectors, false)}
	e.Live, e.owners = live, ownershipOf(live, e.live)
	for _, other := range s.OtherWriters {
		record := ParseRecord(s.Record.key, other.Status.Fingerprints.Target)
		if record == nil {
			record = s.Record.emptied()
		}
		e.otherWriters, e.live = append(e.otherWriters, otherWriter{other, record}), e.live.selecting(record.selectors, true)
	}
	return e
}

// run gives the next object, without its marks, and the part of it that is the ExternalSecret's.
func (e *edit) run(desired *Desired) (*unstructured.Unstructured, share, error) {
	want := e.fieldsOf(desired.Object)
	var indexed []field
	var selected []selectedItem
	if e.ExternalSecret.Spec.Target.Creation().Merges() {
		indexed, selected = takeIndexed(want.fields(), desired.indexed), desired.selected
		e.takeSelected(want.fields(), selected)
	}
	if desired.repair {
		e.dropUnneeded(want)
	}
	result := e.mergeMap(e.live, want.fields(), false)
	fields, _ := result.value.(map[string]any)
	for _, place := range indexed {
		e.setPlace(fields, place)
	}
	if len(e.errs) == 0 {
		e.errs = append(e.errs, checkSelected(selected, fields, e.ExternalSecret.TargetReference()))
	}
	if e.retainContent || e.keep {
		e.selectors = append(e.selectors, e.Record.selectors...)
	}
	if e.retainContent {
		for _, place := range e.Record.intactPlaces(e.live) {
			if e.Record.find(place).flags&sibling != 0 {
				e.siblings = append(e.siblings, place.path)
			} else {
				e.places = append(e.places, place.path)
			}
		}
	}

	next := e.Live.DeepCopy()
	if e.keep {
		setFields(next, fields, desired.Object, e.Live)
	} else {
		setFields(next, fields, e.Live, desired.Object)
	}
	for _, name := range []string{"type", "immutable"} {
		value, set := desired.Object.Object[name]
		if _, present := next.Object[name]; set && isKeyValue(next) && (!present || !e.keep) {
			next.Object[name] = value
		}
	}
	return next, result.share, errors.Join(e.errs...)
}

// dropUnneeded leaves of a repair's metadata only what was written once and has changed since.
func (e *edit) dropUnneeded(want field) {
	intact := map[string]bool{}
	for leaf := range e.live.child("metadata").leaves() {
		intact[leaf.id] = e.Record.find(leaf).intact
	}
	kept := want.filter(func(leaf field) bool { return e.Record.find(leaf).flags != 0 && !intact[leaf.id] })
	clear(want.fields())
	maps.Copy(want.fields(), kept)
}

// merge gives what takes the place of a field that is rendered as want. If strict, nothing of others stays inside it.
func (e *edit) merge(f field, want any, strict bool) outcome {
	_, isMap := f.value.(map[string]any)
	_, isList := f.value.([]any)
	switch want := want.(type) {
	case map[string]any:
		if isMap || !f.exists && len(want) > 0 {
			return e.mergeMap(f, want, strict)
		}
	case []any:
		if isList || !f.exists && len(want) > 0 {
			return e.mergeList(f, want, strict)
		}
	}
	return e.replace(f, want, strict)
}

func (e *edit) mergeMap(f field, want map[string]any, strict bool) outcome {
	fields, result := map[string]any{}, outcome{exists: true, share: share{fields: map[string]share{}}}
	if selected := e.renderedInto(f); selected != nil {
		want = layOver(selected, want).(map[string]any)
	}
	names := slices.Concat(slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(f.fields())))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		child := f.child(name)
		strict := strict || e.exclusive && e.owners.keyValue && !child.isMetadata()
		var next outcome
		if value, wanted := want[name]; wanted {
			next = e.merge(child, value, strict)
		} else if f.isSelected() && slices.Contains(f.keys, name) && !strict {
			next = outcome{value: child.value, exists: true}
		} else {
			next = e.drop(child, strict)
		}
		if next.exists {
			fields[name], result.share.fields[name] = next.value, next.share
		}
	}
	if result.value = fields; len(fields) == 0 && len(want) == 0 && len(f.path) > 0 {
		result.share.flags = e.flagsOfUnchanged(f)
	}
	return result
}

// replace puts want in the place of a whole field.
func (e *edit) replace(f field, want any, strict bool) outcome {
	switch {
	case f.exists && (e.keep || f.equals(want)):
		return outcome{value: f.value, exists: true, share: share{flags: e.flagsOfUnchanged(f)}}
	case f.exists && e.keepsOtherValue(f):
		return outcome{value: f.value, exists: true}
	case f.exists && !f.isLeaf() && e.drop(f, strict).foreign:
		e.errs = append(e.errs, fmt.Errorf("spec.target: %s of %s holds what others wrote, and the template renders a value of another type in its place",
			e.nameOf(f), e.ExternalSecret.TargetReference()))
	}
	e.changed = append(e.changed, f)
	return outcome{value: want, exists: true, share: share{flags: rendered | written}}
}

// flagsOfUnchanged are those of a rendered field that needs no write.
func (e *edit) flagsOfUnchanged(f field) flags {
	adopts := e.exclusive && !f.isMetadata()
	if adopts || !f.exists || e.Record.find(f).flags&written != 0 || e.wrote(f) || e.isOperators(f) {
		return rendered | written
	}
	return rendered
}

func (e *edit) isOperators(f field) bool {
	claims := e.owners.claims(f.path)
	return len(claims) == 1 && claims[0].name == v1.OperatorFieldManager && len(claims[0].path) == len(f.path) && !e.keep
}

// keepsOtherValue reports whether a rendered field keeps the other value that it has.
func (e *edit) keepsOtherValue(f field) bool {
	es := e.ExternalSecret
	if es.Spec.Target.Creation() == v1.CreationOwner && (!e.adopts() || es.Annotations[v1.AnnotationAdopt] == "true") {
		return false
	}
	if f.isMetadata() && es.Spec.Target.Creation().Merges() && tracking.IsMark(f.step().Key) && !e.wrote(f) {
		return true
	}
	// Each would take the other's write for drift, and repair it for ever.
	for _, other := range e.otherWriters {
		if other.has(f, written) || other.manages(f, e.owners) {
			if !f.isMetadata() {
				e.errs = []error{fmt.Errorf("spec.target: ExternalSecret %s writes another value to the same key or field of %s", other.Name, es.TargetReference())}
			}
			return true
		}
	}
	return false
}

// wrote reports whether a leaf is this ExternalSecret's alone, and so may be removed.
func (e *edit) wrote(f field) bool {
	found, ours, shared := e.Record.find(f), false, false
	for _, claim := range e.owners.claims(f.path) {
		if len(claim.path) == len(f.path) {
			ours = ours || claim.name == e.ExternalSecret.FieldManager()
			shared = shared || claim.applies && !claim.isExternalSecret()
		}
	}
	renders := func(other otherWriter) bool { return other.has(f, rendered) }
	if shared || !e.exclusive && slices.ContainsFunc(e.otherWriters, renders) {
		return false
	}
	// A write whose status was lost is in no Record.
	return found.intact && found.flags&written != 0 || ours && !found.intact && !hasIndex(f.path)
}

// leavesToAnother reports whether Orphan spares a leaf that another ExternalSecret put there, which may be the only copy of a generated value.
// Under Owner no other may write the target.
func (e *edit) leavesToAnother(f field) bool {
	return e.exclusive && e.ExternalSecret.Spec.Target.Creation() == v1.CreationOrphan &&
		slices.ContainsFunc(e.otherWriters, func(other otherWriter) bool { return other.has(f, rendered) || other.manages(f, e.owners) })
}

// drop gives what is left of a field that is not rendered.
func (e *edit) drop(f field, strict bool) outcome {
	if f.isLeaf() {
		return e.dropLeaf(f, strict)
	}
	if e.renderedInto(f) != nil {
		result := e.mergeMap(f, map[string]any{}, strict)
		result.share.flags, result.foreign = 0, true
		return result
	}
	children := f.children()
	isKey := func(child field) bool { return slices.Contains(f.keys, child.step().Key) }
	if _, isList := f.value.([]any); isList && e.retainContent && e.ownsWhole(f) {
		strict = strict || slices.ContainsFunc(slices.Collect(f.leaves()), func(leaf field) bool { return e.Record.find(leaf).flags != 0 })
	}

	var result outcome
	results, retained := make([]outcome, len(children)), false
	// An item's keys go last, since they stay with whatever else does.
	for _, keys := range []bool{false, true} {
		for i, child := range children {
			switch {
			case isKey(child) != keys:
				continue
			case keys && result.foreign && !retained:
				results[i] = outcome{value: child.value, exists: true}
			default:
				results[i] = e.drop(child, strict)
			}
			result.foreign, result.released = result.foreign || results[i].foreign, result.released || results[i].released
			retained = retained || results[i].exists && !results[i].foreign && !results[i].released && !child.onlyDefaults()
		}
	}
	if result.released && !result.foreign && !retained && !e.isAppliedByOthers(f) {
		return result
	}

	fields, items := map[string]any{}, []any{}
	result.exists, result.share.fields = true, map[string]share{}
	for i, next := range results {
		switch step := children[i].step(); {
		case !next.exists:
		case step.IsIndex:
			items, result.share.items = append(items, next.value), append(result.share.items, next.share)
		default:
			fields[step.Key], result.share.fields[step.Key] = next.value, next.share
		}
	}
	if result.value = items; f.fields() != nil {
		result.value = fields
	}
	// What stays is no reason to remove the map around it.
	result.released = false
	result.foreign = result.foreign || !retained && !f.onlyDefaults()
	return result
}

func (e *edit) isAppliedByOthers(f field) bool {
	return !e.owners.keyValue && !f.isMetadata() && f.fields() != nil && !f.isItem && slices.ContainsFunc(e.owners.managers, func(manager manager) bool {
		return manager.applies && !manager.isExternalSecret() && e.owners.depthOfClaim(manager.fields, f.path) == len(f.path)
	})
}

func (e *edit) dropLeaf(f field, strict bool) outcome {
	found := e.Record.find(f)
	stays := outcome{value: f.value, exists: true}
	retains := e.retainContent
	if f.isMetadata() {
		retains = e.retainMetadata
	}
	// The rollout mark is a setting and no content, so it goes even where all else is kept.
	keeps := e.keep && f.step().Key != v1.AnnotationRollout

	switch {
	case found.intact && (retains || keeps):
		stays.share.flags = found.flags
		if found.flags&written == 0 {
			e.noteForeign(f)
		}
		return stays
	case f.isDefault():
		if stays.released = found.intact && found.flags&written != 0; stays.released {
			stays.share.flags = found.flags
		}
		return stays
	case e.leavesToAnother(f):
		strict = false
	case e.wrote(f) && (retains || keeps):
		return stays
	case e.wrote(f):
		e.removed = append(e.removed, f)
		return outcome{released: true}
	}
	e.noteForeign(f)
	if strict {
		e.removed = append(e.removed, f)
		return outcome{released: true}
	}
	stays.foreign = true
	return stays
}

func (e *edit) noteForeign(f field) {
	// What nobody manages, while others do manage the object, came from the API server or a webhook.
	unmanaged := !e.owners.keyValue && len(e.owners.managers) > 0 && len(e.owners.claims(f.path)) == 0
	isEmptyMap := f.fields() != nil && len(f.fields()) == 0
	if !f.isMetadata() && !f.isDefault() && !unmanaged && !isEmptyMap {
		e.foreign = append(e.foreign, f)
	}
}

// nameOf is a field's path, unless that may hold a value.
func (e *edit) nameOf(f field) string {
	flags := e.Record.find(f).flags
	isRendered := slices.ContainsFunc(e.changed, func(changed field) bool { return changed.id == f.id })
	if flags&unnamed != 0 || flags == 0 && (isRendered || e.wrote(f)) && (e.Desired == nil || !e.Desired.names.showsAll(f.path)) {
		return Masked
	}
	return f.selectedPath().String()
}

func (e *edit) namesOf(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		// Only so many are ever printed.
		if names[i] = Masked; i < maxNames {
			names[i] = e.nameOf(f)
		}
	}
	return names
}
