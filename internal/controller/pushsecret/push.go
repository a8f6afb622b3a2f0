package pushsecret

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/pipeline"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
)

// writeAttempts is how often a push that lost a race is planned again from the same values.
const writeAttempts = 3

func (p *pass) push(ctx context.Context, d due) error {
	sources, err := p.readSources(ctx, d)
	if errors.Is(err, errAllStored) {
		return nil
	} else if err != nil {
		return err
	}
	items, err := p.items(ctx, sources)
	if err != nil {
		return err
	}
	var rendered []providers.Source
	for _, source := range sources {
		rendered = append(rendered, source.Source)
	}
	p.unmatched = pipeline.UnmatchedKeys(ctx, p.ps, rendered)
	if err := p.claims.take(p.ps, items); err != nil {
		return err
	}
	p.recordReadBack(items, false)
	if len(items) == 0 {
		p.hasSearched = true
		return p.pushNothing(ctx)
	}
	var places []string
	for _, item := range items {
		places = append(places, item.Record.Place)
	}
	unlock, err := p.locks.lock(ctx, places...)
	if err != nil {
		return err
	}
	defer unlock()
	for attempt := 1; ; attempt++ {
		if err = p.write(ctx, d, slices.Clone(items)); !errors.Is(err, providers.ErrConflict) || attempt == writeAttempts {
			break
		}
	}
	if _, held := errors.AsType[heldError](err); held {
		return err
	} else if err != nil {
		return fmt.Errorf("set secret failed: %w", err)
	}
	p.recordReadBack(items, true)
	for i, entry := range p.status.Entries {
		isPushed := slices.ContainsFunc(items, func(item push.Item) bool { return push.IsSame(item.Record, entry) })
		p.status.Entries[i].Obsolete = !isPushed && !hasStore(p.stores.foreign, entry.Store)
	}
	return nil
}

func (p *pass) readSources(ctx context.Context, d due) ([]pushSource, error) {
	if p.ps.Spec.Selector.GeneratorRef != nil {
		return p.generate(ctx, d)
	}
	return p.readSecrets(ctx, d)
}

// pushNothing gives up only the entries of a Secret that is gone. A mistyped name, selector or expression must delete nothing.
func (p *pass) pushNothing(ctx context.Context) error {
	for i, entry := range p.status.Entries {
		p.status.Entries[i].Obsolete = entry.Source != "" && p.ps.Spec.DeletionPolicy == pushv1.DeletionDelete && p.cluster.Version(ctx, p.secretReference(entry.Source)) == ""
	}
	switch secret := p.ps.Spec.Selector.Secret; {
	case secret == nil || len(p.sourceNames) > 0:
		p.note = "spec.dataTo: no key of the source matches, so nothing is pushed"
	case secret.Name == "":
		p.note = "spec.selector.secret.selector: no Secret matches, so nothing is pushed"
	case slices.ContainsFunc(p.status.Entries, func(entry pushv1.Entry) bool { return entry.Obsolete && entry.Source == secret.Name }),
		len(p.status.Entries) == 0 && p.status.Conditions.Ready().Reason == pushv1.ReasonSourceDeleted && push.IsPushed(p.ps):
	default:
		return sourceError(fmt.Errorf("%s does not exist", p.secretReference(secret.Name)))
	}
	return nil
}

// items lists all that the spec asks for, each with its place.
func (p *pass) items(ctx context.Context, sources []pushSource) (items []push.Item, _ error) {
	for _, store := range p.stores.own {
		writer, err := p.writer(ctx, pushv1.KeyOf(store.Reference()))
		if err != nil {
			return nil, fmt.Errorf("spec.secretStoreRefs: %w", err)
		}
		for _, source := range sources {
			found, err := p.pipeline.PlacedItems(ctx, p.ps, source.name, source.Source, store, writer)
			if err != nil {
				return nil, err
			}
			for _, item := range found {
				item.Record.Inputs, item.IsAsRead, item.Version = source.inputs, source.isAsRead, source.version
				if item.Record.ReadBy = p.readerOf(ctx, item.Record, store, source.writers); source.isTarget {
					item.ProvenanceOf = tracer{p, item.Record, store, source}.provenance
				}
				items = append(items, item)
			}
		}
	}
	push.Sort(items)
	return items, push.CheckPlaces(items)
}
