package targets

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/fieldpath"
	"inlay.dev/inlay/internal/tracking"
)

// update works out the change to a target that exists.
type update struct {
	es   *v1.ExternalSecret
	live *unstructured.Unstructured
	// want is a copy of the desired object, less what belongs to others.
	want    *unstructured.Unstructured
	indexed []fieldpath.Path
	// keep means that nothing that live has is changed or removed.
	keep bool
	// exclusive means that the keys of others are removed.
	exclusive    bool
	ours, theirs fieldSet
}

func planUpdate(situation Situation) (Change, error) {
	es, live, desired := situation.ExternalSecret, situation.Live, situation.Desired
	target, manager := &es.Spec.Target, es.FieldManager()
	// Only what is provably ours may be deleted to make room.
	recreates := target.UpdatePolicy == v1.UpdateRecreate && metav1.IsControlledBy(live, es) && desired != nil
	frozen := target.Immutable && !recreates

	plan := update{
		es:     es,
		live:   live,
		keep:   frozen || target.UpdatePolicy == v1.UpdateIfNotExists && desired != nil,
		ours:   ownedBy(live, manager),
		theirs: managedBy(live, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager != manager }),
	}
	// With no data to put in their place, the keys of a target that is not yet ours stay: a mistyped remote key must not empty it.
	plan.exclusive = !target.Creation().Merges() && (desired != nil || metav1.IsControlledBy(live, es))
	if desired == nil && !plan.exclusive && len(plan.ours) == 0 {
		return Change{Action: Leave}, nil
	}
	if frozen || desired == nil {
		desired = withoutContent(es, live)
	}
	plan.want = desired.Object.DeepCopy()
	if target.Creation().Merges() {
		plan.indexed = desired.indexed
		plan.spareMetadata(func(key string, field ...string) bool {
			return tracking.IsMark(key) && (plan.ours.at(field...) == nil || plan.theirs.at(field...) != nil)
		})
	}
	if err := plan.yieldTo(situation.Rivals); err != nil {
		return Change{}, err
	}

	change := Change{Action: Update, manager: manager, live: live, applied: !editsInPlace(es, live)}
	changed := false
	if change.applied {
		change.body, changed = plan.applied()
	} else {
		var err error
		if change.body, err = plan.edited(); err != nil {
			return Change{}, err
		}
		changed = !sameJSON(change.body.Object, live.Object)
	}
	if !changed {
		return Change{Action: Leave}, nil
	}
	if recreates {
		change.replacement, change.frozen = new(creation(es, desired)), target.Immutable
	}
	return change, nil
}

// editsInPlace reports whether the next object is worked out here, not by server-side apply. Apply cannot remove the keys of others
// from a Secret, would take over a whole list to set one item, and never removes a field that an earlier edit wrote.
func editsInPlace(es *v1.ExternalSecret, live *unstructured.Unstructured) bool {
	if isKeyValue(live) {
		return true
	}
	if template := es.Spec.Target.Template; template != nil && es.Spec.Target.Creation().Merges() {
		for _, entry := range template.TemplateFrom {
			if path, err := fieldpath.Parse(entry.Target); err == nil && firstIndex(path) >= 0 {
				return true
			}
		}
	}
	manager := es.FieldManager()
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
}

func firstIndex(path fieldpath.Path) int {
	return slices.IndexFunc(path, func(step fieldpath.Step) bool { return step.IsIndex })
}

// spareMetadata gives up the labels and annotations that live has and that are someone else's.
func (u *update) spareMetadata(isTheirs func(key string, field ...string) bool) {
	for _, kind := range []string{"labels", "annotations"} {
		wanted, present := mapAt(u.want.Object, "metadata", kind), mapAt(u.live.Object, "metadata", kind)
		for key := range wanted {
			if _, has := present[key]; has && !isMark(key) && isTheirs(key, "metadata", kind, key) {
				delete(wanted, key)
			}
		}
	}
}

// yieldTo refuses to change what another ExternalSecret wrote. Each would take the other's write for drift, and repair it for ever.
func (u *update) yieldTo(rivals []*v1.ExternalSecret) error {
	if u.es.Spec.Target.Creation() == v1.CreationOwner || u.keep {
		return nil
	}
	for _, rival := range rivals {
		written := ownedBy(u.live, rival.FieldManager())
		u.spareMetadata(func(_ string, field ...string) bool { return written.at(field...) != nil })

		next := u.live.DeepCopy()
		overlay(next.Object, content(u.withoutIndexedLists()), true)
		if !sameJSON(written.pick(content(next)), written.pick(content(u.live))) {
			return fmt.Errorf("spec.target: ExternalSecret %s writes another value to the same key or field of %s", rival.Name, u.es.TargetReference())
		}
	}
	return nil
}

// applied gives the body of a server-side apply, and whether sending it could change anything.
func (u *update) applied() (body *unstructured.Unstructured, changes bool) {
	ours := blank(u.es)
	overlay(ours.Object, u.ours.pick(u.live.Object), true)

	body = u.want
	if u.keep {
		// Apply removes what is left out, so the live values go again.
		body = ours.DeepCopy()
		overlay(body.Object, withLiveValues(u.want.Object, u.live.Object), false)
		body.SetOwnerReferences(nil)
		mark(u.es, body)
	}
	changes = !sameJSON(body.Object, ours.Object)

	// With the UID an apply fails where it would create the object again.
	body.SetUID(u.live.GetUID())
	if u.keep {
		body.SetResourceVersion(u.live.GetResourceVersion())
	}
	return body, changes
}
