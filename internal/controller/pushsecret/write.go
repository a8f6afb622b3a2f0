package pushsecret

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/push"
	"inlay.dev/inlay/pkg/providers"
)

// remoteSecret is one secret in a store, with the items for it.
type remoteSecret struct {
	*push.Change
	items []push.Item
}

func (s remoteSecret) store() pushv1.StoreKey { return s.items[0].Record.Store }

// write reads and edits every secret before it saves one, so that bad input writes nothing. A store that fails holds up no other,
// unless the values are generated, and so must reach all or none.
func (p *pass) write(ctx context.Context, d due, items []push.Item) error {
	policy := push.Policy{IfNotExists: d.action == fill, Adopt: p.ps.Annotations[v1.AnnotationAdopt] == "true", Resend: d.forced, Key: p.options.FingerprintKey}
	for i := range items {
		items[i].Record.Once = p.once && (d.action == fill || p.memo.generated.renewal.IsZero())
	}
	failed := failedStores{}
	var secrets []remoteSecret
	for _, own := range push.ByPlace(items, func(item push.Item) pushv1.Entry { return item.Record }) {
		if store := own[0].Record.Store; failed[store] == nil {
			change, err := push.Load(ctx, p.stores.open[store], own[0].Record, p.status.Entries, policy)
			if secrets = append(secrets, remoteSecret{change, own}); err != nil {
				failed[store] = own[0].Wrap(err)
			}
		}
	}
	secrets = slices.DeleteFunc(secrets, func(secret remoteSecret) bool { return failed[secret.store()] != nil })
	var err error
	if p.memo.generated != nil && p.ps.Spec.Selector.GeneratorRef != nil {
		if err = failed.join(); err == nil {
			err = p.keepStoredValues(ctx, d, secrets)
		}
	} else {
		if d.confirmed, err = p.keepRotated(ctx, d, secrets); err == nil && !d.forced {
			err = markCurrent(ctx, secrets)
		}
	}
	if errors.Is(err, errReplaceAll) {
		d.action, d.asked = replace, true
		return p.write(ctx, d, items)
	}
	if err == nil && d.action == replace && !d.asked {
		err = p.holdOverwrites(ctx, secrets)
	}
	if err == nil {
		err = p.edit(ctx, d, secrets)
	}
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		if failed[secret.store()] == nil {
			failed[secret.store()] = p.commit(ctx, d, secret)
		}
	}
	return failed.join()
}

// markCurrent finds the sources whose templates were given the same as last time, and whose entries are all as they were left.
func markCurrent(ctx context.Context, secrets []remoteSecret) error {
	changed := map[string]bool{}
	for _, secret := range secrets {
		for _, item := range secret.items {
			isCurrent, err := secret.IsCurrent(ctx, item)
			if changed[item.Record.Source] = changed[item.Record.Source] || !isCurrent && !item.Behind; err != nil {
				return item.Wrap(err)
			}
		}
	}
	for _, secret := range secrets {
		for i, item := range secret.items {
			secret.items[i].Current = !changed[item.Record.Source]
		}
	}
	return nil
}

// edit makes the changes in memory, and puts the entries that are new into the stored status.
func (p *pass) edit(ctx context.Context, d due, secrets []remoteSecret) error {
	var intent []pushv1.Entry
	for _, secret := range secrets {
		if err := secret.Remove(ctx, p.droppedParts(secret.items), true); err != nil {
			return err
		}
		if err := secret.Set(ctx, secret.items); err != nil {
			return err
		}
		intent = append(intent, secret.Intent()...)
	}
	if err := cmp.Or(p.holdShrinkage(ctx, d, secrets), p.holdEchoes(d, secrets)); err != nil || len(intent) == 0 {
		return err
	}
	p.status.Entries = push.Merge(p.status.Entries, intent...)
	return p.writeStatus(ctx)
}

// droppedParts lists what the spec no longer has in a secret that it still writes, so that one write does for both.
// What may have to be held is left to cleanUp.
func (p *pass) droppedParts(items []push.Item) (parts []string) {
	if p.unmatched != "" {
		return nil
	}
	for _, entry := range p.status.Entries {
		_, isShared := p.claims.otherUser(p.key, entry)
		isKept := slices.ContainsFunc(items, func(item push.Item) bool { return item.Record.Overlaps(entry) })
		isOfThese := entry.Store == items[0].Record.Store && entry.Place == items[0].Record.Place && entry.Source == items[0].Record.Source
		if p.ps.Spec.DeletionPolicy == pushv1.DeletionDelete && isOfThese && !isKept && !isShared && !entry.Once {
			parts = append(parts, entry.Part)
		}
	}
	return parts
}

func (p *pass) commit(ctx context.Context, d due, secret remoteSecret) error {
	if secret.Writes() && p.isStopped(ctx, secret.store()) {
		return errChangedMeanwhile
	}
	entries, err := secret.Commit(ctx)
	if secret.Writes() && !errors.Is(err, providers.ErrConflict) {
		p.wrote = true
		if generated := p.memo.generated; generated != nil {
			generated.delivered, p.status.PushPending = true, d.action == replace
		}
	}
	if err != nil {
		return secret.items[0].Wrap(err)
	}
	secret.Identify(ctx, entries)
	p.status.Entries = push.Merge(p.status.Entries, entries...)
	p.recordRemoval(ctx, secret.Change)
	return nil
}

// failedStores has the first failure of each store.
type failedStores map[pushv1.StoreKey]error

func (f failedStores) join() error {
	var all []error
	for _, store := range slices.Sorted(maps.Keys(f)) {
		all = append(all, f[store])
	}
	return errors.Join(all...)
}
