package replication

import (
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"inlay.dev/inlay/internal/kube"
	rules "inlay.dev/inlay/internal/replication"
)

func (r *reconciler) changes(kind string, notify func(kube.Change)) source.TypedSource[request] {
	return kube.TypedChanges(r.cluster, metadataOf(kind), func(_ queue, change kube.Change) { notify(change) })
}

// objectChanged wakes the group if its sources may change, else the one place, and for an unrelated object nothing.
func (r *reconciler) objectChanged(kind string, change kube.Change) {
	place := change.Reference(kind)
	group := r.groups.find(groupOf(place))
	chosen := group.chosen()
	isOrigin := chosen != nil && chosen.origins.Has(place.Namespace)
	if isOrigin {
		group.noteDeletedSource(change)
	}

	// A group with no source is looked at whole, so that it is forgotten with its last copy.
	reelect := isOrigin || group != nil && (chosen == nil || len(chosen.sources) == 0 && change.After == nil)
	for _, object := range []client.Object{change.Before, change.After} {
		if object != nil {
			origin := originOf(object)
			reelect = reelect || rules.HasSpec(object) || origin != "" && (chosen == nil || !chosen.origins.Has(origin))
		}
	}
	switch {
	case reelect:
		r.queue.Add(groupOf(place))
	case group != nil:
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
	for _, group := range r.groups.all() {
		r.queue.Add(within(group.name, change.Object().GetName()))
	}
}
