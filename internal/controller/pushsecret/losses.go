package pushsecret

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/push"
)

// holdOverwrites holds a write over a value that was generated once, after an edit has given its entry another source or policy.
func (p *pass) holdOverwrites(ctx context.Context, secrets []remoteSecret) error {
	written := valueSet{}
	for _, secret := range secrets {
		for _, item := range secret.items {
			for _, key := range keysOf(item) {
				written[string(item.Entry.Source.Data[key])] = true
			}
		}
	}
	var lost []pushv1.Entry
	for _, secret := range secrets {
		for _, entry := range p.status.Entries {
			if !entry.Once || entry.State == pushv1.StatePending || !slices.ContainsFunc(secret.items, func(item push.Item) bool { return item.Record.Overlaps(entry) }) {
				continue
			}
			if values, found, err := secret.Values(ctx, entry); err != nil {
				return fmt.Errorf("%s: %w", entry, err)
			} else if found && !written.hasAll(values) {
				lost = append(lost, entry)
			}
		}
	}
	if len(lost) == 0 {
		return nil
	}
	return p.hold(fmt.Errorf("%s has a value that was generated once, which the spec would now replace", lost[0]), lost...)
}

// holdShrinkage holds a push that takes most keys from a whole secret, although nobody has edited the spec.
func (p *pass) holdShrinkage(ctx context.Context, d due, secrets []remoteSecret) error {
	var entries []pushv1.Entry
	var keys []string
	for _, secret := range secrets {
		for _, shrunk := range secret.Shrunk {
			entries, keys = append(entries, shrunk.Entry), append(keys, strings.Join(shrunk.Keys, ", "))
		}
	}
	if len(entries) == 0 || d.edited || d.confirmed || p.givesUp || p.isConfirmed(fmt.Sprintf("shrink %q", keys), entries) {
		return nil
	}
	// The generator's next answer may be whole again.
	p.memo.dropGenerated(ctx)
	return heldError{fmt.Errorf("%s would lose %s, which is most of what it holds, although the spec has not changed", entries[0], keys[0])}
}

// holdEchoes holds a push of what an ExternalSecret has made over an original value, which could then no longer be read.
func (p *pass) holdEchoes(d due, secrets []remoteSecret) error {
	var entries []pushv1.Entry
	for _, secret := range secrets {
		if len(secret.Shrunk) > 0 && !d.edited {
			// That has had its own hold.
			return nil
		}
		entries = append(entries, secret.Echoed...)
	}
	if len(entries) == 0 || d.confirmed {
		return nil
	}
	return p.hold(fmt.Errorf("%s is read back, and would lose a value for which nobody has set a new one: the Secret %s lacks it, or has what an ExternalSecret has made", entries[0], entries[0].Source), entries...)
}

// holdDeletions holds the deletions that are more likely a mistake than a wish.
func (p *pass) holdDeletions(ctx context.Context, dropped, orphaned []pushv1.Entry) error {
	var causes []error
	var held []pushv1.Entry
	add := func(entry pushv1.Entry, why string) {
		causes, held = append(causes, fmt.Errorf("%s would be deleted, but %s", entry, why)), append(held, entry)
	}
	unmatched := cmp.Or(p.stores.unmatched, p.unmatched)
	var copies valueSet
	for _, entry := range dropped {
		switch _, isShared := p.claims.otherUser(p.key, entry); {
		case entry.Confirmed || isShared || isOthers(entry):
		case unmatched != "":
			add(entry, unmatched+" matches nothing")
		case entry.Once:
			if copies == nil {
				copies = p.pushedValues(ctx)
			}
			if isLast, err := p.isLastCopy(ctx, entry, copies); err != nil {
				add(entry, fmt.Sprintf("it may have the only copy of a generated value (%v)", err))
			} else if isLast {
				add(entry, "it has the only copy of a generated value")
			}
		}
	}
	for _, entry := range orphaned {
		// An ExternalSecret mostly has its target back within the grace, and that is not worth a warning.
		since, isMissed := p.memo.missingSince[entry.Source]
		isLate := p.status.Hold != nil || isMissed && !since.Add(p.grace()).After(p.start)
		switch {
		case entry.Confirmed:
		case entry.Restored:
			add(entry, "the PushSecret was restored, and its source, the Secret "+entry.Source+", may be yet to come")
		case isLate && !isOthers(entry):
			if reader, err := p.lastReader(ctx, entry); err != nil {
				return err
			} else if reader != "" {
				add(entry, "ExternalSecret "+reader+" made the Secret "+entry.Source+" from it, so it may be the only copy")
			}
		}
	}
	if len(held) == 0 {
		return nil
	}
	if !p.givesUp || unmatched != "" {
		if err := p.hold(causes[0], held...); err != nil {
			return err
		}
	}
	// A deletion that fails has a hold of its own.
	for i := range held {
		held[i].Confirmed = true
	}
	for i, entry := range orphaned {
		// One whose loss is confirmed need not wait for its source.
		orphaned[i].Confirmed = entry.Confirmed || slices.ContainsFunc(held, func(other pushv1.Entry) bool { return push.IsSame(entry, other) })
	}
	p.status.Entries = push.Merge(p.status.Entries, held...)
	return nil
}

// pushedValues reads back the entries that stay. One that cannot be read is no copy.
func (p *pass) pushedValues(ctx context.Context) valueSet {
	all := valueSet{}
	for _, entries := range push.ByPlace(slices.DeleteFunc(slices.Clone(p.status.Entries), isObsolete), itself) {
		change, err := p.load(ctx, entries[0])
		for i := 0; err == nil && i < len(entries); i++ {
			values, _, _ := change.Values(ctx, entries[i])
			for _, value := range values {
				all[string(value)] = true
			}
		}
	}
	return all
}

func (p *pass) isLastCopy(ctx context.Context, entry pushv1.Entry, copies valueSet) (bool, error) {
	change, err := p.load(ctx, entry)
	if err != nil {
		return false, err
	}
	if isOurs, err := change.Owns(ctx, entry.Part); err != nil || !isOurs {
		return false, err
	}
	values, _, err := change.Values(ctx, entry)
	return !copies.hasAll(values), err
}
