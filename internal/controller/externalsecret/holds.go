package externalsecret

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/targets"
)

// A store that loses this many secrets in this time has more likely been emptied by mistake.
const (
	manyMissing       = 10
	manyMissingWithin = 10 * time.Minute
)

// heldError ends a sync whose change waits for a person.
type heldError struct{ targets.Held }

func (e heldError) Error() string {
	return fmt.Sprintf("%s; to go ahead, give the annotation %s a new value", e.Message, v1.AnnotationConfirm)
}

// plan asks Plan, with all that could make a loss surprising.
func (p *pass) plan(input targets.PlanInput, read inputs) (targets.Change, error) {
	risks := &input.Risks
	risks.SpecChanged, risks.Retargeted = p.edits.Content, p.history.wroteTarget() && !p.isTarget(*p.history.target)
	// A find reports no single secret as missing. It only gives fewer.
	finds := slices.ContainsFunc(p.es.Spec.DataFrom, func(entry v1.DataFrom) bool { return entry.Find != nil })
	if last := p.history.sync; last != nil && len(last.Stores) > 0 && (len(read.Missing) > 0 || input.Desired == nil || finds) {
		risks.StoreMoved = slices.ContainsFunc(read.locations, func(location string) bool { return !slices.Contains(last.Stores, location) })
	}
	confirm := p.es.Annotations[v1.AnnotationConfirm]
	if hold := p.status.Hold; hold != nil {
		risks.ManyMissing = hold.ManyMissing
		if p.status.Confirmed.IsNew(confirm) {
			risks.Confirmed = hold.ID
		}
	}

	var change targets.Change
	var err error
	if input.Desired != nil {
		change, err = targets.Plan(input)
	} else {
		p.emptied.unlessMany(p.es, p.start, func(many bool) bool {
			risks.ManyMissing = risks.ManyMissing || many
			change, err = targets.Plan(input)
			return change.Empties
		})
	}
	switch {
	case err != nil:
		p.refused = true
	case change.Action == targets.Hold:
		if p.status.Hold == nil || p.status.Hold.ID != change.Held.ID {
			p.status.Hold, p.status.Confirmed = &v1.Hold{ID: change.Held.ID, Regenerates: risks.Regenerated != ""}, p.status.Confirmed.With(confirm)
		}
		p.status.Hold.ManyMissing, err = change.Held.ManyMissing, heldError{change.Held}
	}
	return change, err
}

// droppedByRepair names a generator that an edit has removed, if the refresh policy has not applied that edit and a repair now would.
func (p *pass) droppedByRepair() string {
	for i := 0; p.decision.repair && p.live.Live != nil && p.history.sync != nil && i < len(p.history.sync.Generators); i++ {
		name := p.history.sync.Generators[i].Generator
		if !slices.ContainsFunc(p.sources, func(source *generatedSource) bool { return source.name == name }) {
			return fmt.Sprintf("spec.dataFrom: a repair of %s would apply the edit that removes %s, and its value with it", p.target.ref, name)
		}
	}
	return ""
}

// storeLocations gives a hash of where each of an ExternalSecret's stores points.
func (r *reconciler) storeLocations(ctx context.Context, es *v1.ExternalSecret) (locations []string) {
	for _, ref := range values.StoreRefs(&es.Spec) {
		if store, err := r.cluster.Store(ctx, ref.Reference(es.Namespace)); err == nil {
			locations = append(locations, lastsync.Hash(store.StoreSpec().Provider.Location()...))
		}
	}
	return locations
}

// emptiedTargets knows, for each store, the targets that were lately deleted or emptied for want of its secrets.
type emptiedTargets struct {
	mutex   sync.Mutex
	byStore map[v1.ObjectReference]map[types.NamespacedName]time.Time
}

// unlessMany tells empties whether too many others have gone, and counts the ExternalSecret if it reports true.
// Nothing else is counted meanwhile, so workers cannot pass the limit together.
func (e *emptiedTargets) unlessMany(es *v1.ExternalSecret, now time.Time, empties func(many bool) bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	maps.DeleteFunc(e.byStore, func(_ v1.ObjectReference, gone map[types.NamespacedName]time.Time) bool {
		maps.DeleteFunc(gone, func(key types.NamespacedName, at time.Time) bool {
			return now.Sub(at) >= manyMissingWithin || key == client.ObjectKeyFromObject(es)
		})
		return len(gone) == 0
	})
	many := slices.ContainsFunc(values.StoreRefs(&es.Spec), func(store v1.SecretStoreRef) bool {
		return len(e.byStore[store.Reference(es.Namespace)]) >= manyMissing
	})
	if empties(many) {
		e.add(es, now)
	}
}

// restore counts what an ExternalSecret's status says of the time before a restart.
func (e *emptiedTargets) restore(es *v1.ExternalSecret) {
	if at := es.Status.EmptiedTime; at != nil && time.Since(at.Time) < manyMissingWithin {
		e.mutex.Lock()
		defer e.mutex.Unlock()
		e.add(es, at.Time)
	}
}

func (e *emptiedTargets) add(es *v1.ExternalSecret, at time.Time) {
	if e.byStore == nil {
		e.byStore = map[v1.ObjectReference]map[types.NamespacedName]time.Time{}
	}
	for _, named := range values.StoreRefs(&es.Spec) {
		store := named.Reference(es.Namespace)
		if e.byStore[store] == nil {
			e.byStore[store] = map[types.NamespacedName]time.Time{}
		}
		e.byStore[store][client.ObjectKeyFromObject(es)] = at
	}
}
