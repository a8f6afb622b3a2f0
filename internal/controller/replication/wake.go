package replication

import (
	rules "inlay.dev/inlay/internal/replication"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"inlay.dev/inlay/internal/kube"
)

func (r *reconciler) changes(kind string, notify func(kube.Change)) source.TypedSource[request] {
	return kube.TypedChanges(r.cluster, metadataOf(kind), func(_ queue, change kube.Change) { notify(change) })
}

// objectChanged wakes the family if its election may come out otherwise, else the one place, and for an unrelated object nothing.
func (r *reconciler) objectChanged(kind string, change kube.Change) {
	place := change.Reference(kind)
	family := r.families.find(familyOf(place))
	elected := family.elected()
	isOrigin := elected != nil && elected.origins.Has(place.Namespace)
	if isOrigin {
		family.noteDeparture(change)
	}

	// A family with no source is looked at whole, so that it is forgotten with its last copy.
	reelect := isOrigin || family != nil && (elected == nil || len(elected.sources) == 0 && change.After == nil)
	for _, object := range []client.Object{change.Before, change.After} {
		if object != nil {
			origin := originOf(object)
			reelect = reelect || rules.HasSpec(object) || origin != "" && (elected == nil || !elected.origins.Has(origin))
		}
	}
	switch {
	case reelect:
		r.queue.Add(familyOf(place))
	case family != nil:
		r.queue.Add(place)
	}
}

func (r *reconciler) namespaceChanged(change kube.Change) {
	before, after := change.Before, change.After
	// The first elections wait for the cache, and so see every namespace that was there.
	if change.Initial || !change.SpecChanged() && maps.Equal(before.GetLabels(), after.GetLabels()) &&
		rules.Refuses(before) == rules.Refuses(after) && before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) {
		return
	}
	for _, family := range r.families.all() {
		r.queue.Add(within(family.name, change.Object().GetName()))
	}
}
