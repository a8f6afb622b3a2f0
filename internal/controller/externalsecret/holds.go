package externalsecret

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/internal/secrets/missing"
	"inlay.dev/inlay/internal/secrets/values"
	"inlay.dev/inlay/pkg/targets"
)

// heldError ends a sync whose change waits for a person.
type heldError struct{ targets.Held }

func (e heldError) Error() string { return e.Message + v1.AdviceGoAhead }

// plan asks Plan, with all that could make a loss surprising.
func (p *pass) plan(input targets.PlanInput, read inputs) (targets.Change, error) {
	risks := &input.Risks
	risks.SpecChanged, risks.Retargeted = p.edits.Content || p.startsRollback(), p.history.wroteTarget() && !p.isTarget(*p.history.target)
	// A find reports no single secret as missing. It only gives fewer.
	finds := slices.ContainsFunc(p.es.Spec.DataFrom, func(entry v1.DataFrom) bool { return entry.Find != nil })
	if last := p.history.sync; last != nil && len(last.Stores) > 0 && (len(read.Missing) > 0 || input.Desired == nil || finds) {
		risks.StoreMoved = slices.ContainsFunc(read.locations, func(location string) bool { return !slices.Contains(last.Stores, location) })
	}
	lagging := p.laggingPusher()
	risks.UnpushedBy = lagging.name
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
		p.emptied.UnlessMany(deletionsOf(p.es), p.start, func(many bool) bool {
			risks.ManyMissing = risks.ManyMissing || many
			change, err = targets.Plan(input)
			return change.Empties
		})
	}
	switch {
	case err != nil:
		p.refused = true
	case change.Held.Unpushed && p.awaitsPush(lagging):
		err = errAwaitsPush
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
	for _, store := range r.storesOf(ctx, es) {
		locations = append(locations, lastsync.Hash(store.StoreSpec().Provider.Location()...))
	}
	return locations
}

// deletionsOf gives what emptying an ExternalSecret's target counts as, for each of its stores.
func deletionsOf(es *v1.ExternalSecret) (deletions []missing.Deletion) {
	for _, store := range values.StoreRefs(&es.Spec) {
		deletions = append(deletions, missing.Deletion{Store: store.Reference(es.Namespace), Object: client.ObjectKeyFromObject(es)})
	}
	return deletions
}
