package pushsecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/push"
)

// errReplaceAll starts a write over, once a person has confirmed that a new run of the generator replaces the stored one.
var errReplaceAll = errors.New("the generated values are to be replaced")

// keepStoredValues lets no generated value replace, or disagree with, one that a store has and that nobody asked to replace.
// An entry that a store lacks gets its value from the other entries, also from those that the spec no longer has.
func (p *pass) keepStoredValues(ctx context.Context, d due, secrets []remoteSecret) error {
	output := p.memo.generated
	isFirst := p.interval == 0 && output.renewal.IsZero() && p.status.RefreshTime == nil && len(p.status.Entries) == 0
	if d.action == replace && !isFirst {
		return nil
	}
	var stored storedValues
	var all, absent []*push.Item
	for _, secret := range secrets {
		for i, item := range secret.items {
			if all = append(all, &secret.items[i]); d.action == replace && secret.IsWriteOnly() {
				continue
			}
			if found, err := stored.read(ctx, secret.Change, item.Record); err != nil {
				return item.Wrap(err)
			} else if !found {
				absent = append(absent, &secret.items[i])
			}
		}
	}
	if d.action == replace {
		if stored.isOf(output) {
			return nil
		}
		return p.hold(fmt.Errorf("%s: has a value, which a newly generated one would replace; to keep it, set updatePolicy IfNotExists", stored.entries[0]), stored.entries[0])
	}

	replaces := p.once && p.ps.Spec.UpdatePolicy != pushv1.UpdateIfNotExists
	if item := p.redefined(all); replaces && item != nil {
		return p.holdNewRun(item.Wrap(errors.New("the edit needs another value there")), item.Record)
	}
	present := len(stored.entries)
	p.readFormer(ctx, all, &stored)
	if item := stored.misfit(absent, output); item != nil {
		cause := item.Wrap(fmt.Errorf("is missing, and a new value would not belong with the one that %s has", stored.entries[0]))
		if why := cmp.Or(stored.unreadable, stored.disagreement); why != "" {
			cause = item.Wrap(errors.New("is missing, and its value cannot be carried over: " + why))
		}
		switch {
		case replaces:
			return p.holdNewRun(cause, item.Record)
		case present > 0:
			return fmt.Errorf("%w; put it into the store, or delete both", cause)
		}
		held := p.hold(fmt.Errorf("%w; new values would take the place of the stored ones", cause), item.Record)
		p.givesUp = held == nil
		return held
	}
	stored.fill(absent)
	p.note = stored.disagreement
	p.warnOfGone(absent, &stored)
	return nil
}

func (p *pass) holdNewRun(cause error, entry pushv1.Entry) error {
	held := p.hold(fmt.Errorf("%w; all values would be generated anew, and replace the stored ones", cause), entry)
	p.givesUp = held == nil
	return cmp.Or(held, errReplaceAll)
}

// redefined finds an item for which the stored value no longer does, since its key or the template has changed.
func (p *pass) redefined(items []*push.Item) *push.Item {
	for _, item := range items {
		if slices.ContainsFunc(p.status.Entries, func(entry pushv1.Entry) bool {
			isFormer := entry.Overlaps(item.Record) || entry.Match.SecretKey != "" && entry.Match.SecretKey == item.Record.Match.SecretKey
			return isFormer && entry.Origin != item.Record.Origin && (!entry.Obsolete || entry.Overlaps(item.Record))
		}) {
			return item
		}
	}
	return nil
}

// readFormer adds the values that were generated once for entries which the spec no longer has.
func (p *pass) readFormer(ctx context.Context, items []*push.Item, stored *storedValues) {
	for _, entry := range p.status.Entries {
		isPushed := slices.ContainsFunc(items, func(item *push.Item) bool { return push.IsSame(item.Record, entry) })
		if !entry.Once || entry.Confirmed || isPushed || hasStore(p.stores.foreign, entry.Store) {
			continue
		}
		change, err := p.load(ctx, entry)
		if err == nil {
			_, err = stored.read(ctx, change, entry)
		}
		if err != nil {
			stored.entries, stored.unreadable = append(stored.entries, entry), cmp.Or(stored.unreadable, fmt.Sprintf("%s: %v", entry, err))
		}
	}
}

// warnOfGone tells of values that someone has taken out of a store. That is how to get a new one, and also what a careless write does.
func (p *pass) warnOfGone(absent []*push.Item, stored *storedValues) {
	for _, item := range absent {
		if !slices.ContainsFunc(p.status.Entries, func(entry pushv1.Entry) bool {
			return entry.Once && entry.State != pushv1.StatePending && push.IsSame(entry, item.Record)
		}) {
			continue
		}
		outcome := "gets a newly generated one"
		if !slices.ContainsFunc(keysOf(*item), func(key string) bool { return stored.values[key] == nil }) {
			outcome = "gets it back from another entry"
		}
		p.cluster.Events.Eventf(p.ps, corev1.EventTypeWarning, pushv1.EventValueGone, "%s has lost its generated value, and %s", item.Record, outcome)
	}
}
