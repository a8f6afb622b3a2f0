// Package push decides what a PushSecret writes to one secret in a store, and what it deletes there. The rules are the same for every provider:
//
//   - A secret is overwritten only if it has the mark or, where the service keeps no marks, if the status lists the entry.
//   - In a secret with the mark, a property is overwritten only if a PushSecret wrote it, as far as that can be told.
//   - An entry is deleted only if Inlay wrote it.
//   - A secret gets at most one write, and none if it is equal.
//
// internal/secrets/pipeline makes the entries, and the pushsecret controller says which are no longer wanted.
package push

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/kube/fingerprint"
	"inlay.dev/inlay/pkg/providers"
)

// ErrNotOurs refuses to overwrite what someone else put into a store.
var ErrNotOurs = fmt.Errorf("the secret is not managed by external-secrets; to take it over, set the annotation %s: \"true\" on the PushSecret", v1.AnnotationAdopt)

// Policy is what a PushSecret allows.
type Policy struct {
	IfNotExists, Adopt bool
	// Resend writes to a store that cannot be read, although the value is the one that it last got.
	Resend bool
	Key    fingerprint.Key
}

// Change is the work on one secret. Load it, then Set and Remove, then Commit.
type Change struct {
	writer providers.Writer
	draft  providers.Draft
	state  providers.State
	policy Policy
	// known is what the status lists at this place, held against the store.
	known []pushv1.Entry
	// ours means that the secret lacks its mark only because the write of that was cut off.
	ours bool
	// identity is that of a secret which exists in a service with no marks.
	identity string
	// landed means that a write whose outcome was not recorded has reached the store.
	landed bool
	// others is what no PushSecret wrote in a secret with the mark, and followed has those of its paths that an entry has rightly changed.
	others   properties
	followed map[string]bool

	// shared means that someone else is known to have written to the secret.
	shared bool

	entries        []pushv1.Entry
	write, destroy bool

	// Removed lists the entries that Commit deletes, and Left those that it does not, because they are someone else's.
	Removed, Left []pushv1.Entry
	// Shrunk lists the entries from which Commit takes most of their keys.
	Shrunk []Shrinkage
	// Echoed lists those in which Commit replaces an original value with what an ExternalSecret has made.
	Echoed []pushv1.Entry
}

// Load reads the secret of an entry. listed is all that the status has.
func Load(ctx context.Context, writer providers.Writer, entry pushv1.Entry, listed []pushv1.Entry, policy Policy) (*Change, error) {
	draft, err := writer.Load(ctx, DestinationOf(entry.Data))
	if err != nil {
		return nil, err
	}
	c := &Change{writer: writer, draft: draft, state: draft.State(), policy: policy, followed: map[string]bool{}}
	if c.identity, err = unmarkedIdentity(ctx, draft); err != nil {
		return nil, err
	}
	for _, known := range listed {
		if known.Place != entry.Place {
			continue
		}
		if known, err = c.verify(ctx, known); err != nil {
			return nil, err
		}
		c.known = append(c.known, known)
	}
	if c.others, err = c.findOthers(ctx); err != nil {
		return nil, err
	}
	if c.shared, err = c.isShared(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// verify settles the states that only the store can tell.
func (c *Change) verify(ctx context.Context, known pushv1.Entry) (pushv1.Entry, error) {
	switch {
	case known.Identity != "" && c.identity != "" && known.Identity != c.identity:
		// Someone has made the secret anew.
		known.State, known.Created = pushv1.StateSkipped, false
	case known.State == pushv1.StateListed && c.state.Marked:
		known.State = pushv1.StateWritten
	case known.State == pushv1.StateListed:
		known.State, known.Created = pushv1.StateSkipped, false
	case known.State == pushv1.StatePending && !c.state.WriteOnly:
		value, found, err := c.draft.Get(ctx, known.Part)
		// All values that cannot be read back have one fingerprint, so only the mark tells whose such a value is.
		if found && c.fingerprint(known, value) == known.Fingerprint && (value != nil || c.state.Marked) {
			known.State, c.ours, c.landed = pushv1.StateWritten, c.ours || known.Created, true
		}
		return known, err
	}
	return known, nil
}

// isAsRecorded reports whether the store has the value that Inlay last saw or wrote there.
func (c *Change) isAsRecorded(ctx context.Context, known pushv1.Entry) (bool, error) {
	value, found, err := c.draft.Get(ctx, known.Part)
	return found && c.fingerprint(known, value) == known.Fingerprint, err
}

// isTouched reports whether a value is known to differ from the one that Inlay last saw or wrote for an entry.
func (c *Change) isTouched(known pushv1.Entry, value []byte) bool {
	return c.policy.Key.Made(known.Fingerprint) && c.fingerprint(known, value) != known.Fingerprint
}

func (c *Change) fingerprint(entry pushv1.Entry, value []byte) string {
	return c.policy.Key.Of([]byte(entry.Place), []byte(entry.Part), value)
}

// Stored gives a part's value, before any Set. It is nil for one that cannot be read back.
func (c *Change) Stored(ctx context.Context, part string) (value []byte, found bool, _ error) {
	value, found, err := c.draft.Get(ctx, part)
	if c.state.WriteOnly {
		value = nil
	}
	return value, found, err
}

// IsCurrent reports whether the store has what an item's inputs gave last time. Rendering them again may give another salt, which is no change.
func (c *Change) IsCurrent(ctx context.Context, item Item) (bool, error) {
	known := c.find(item.Record.Part)
	if known.State != pushv1.StateWritten || known.Inputs == "" || known.Inputs != item.Record.Inputs {
		return false, nil
	}
	if c.state.WriteOnly {
		return true, nil
	}
	return c.isAsRecorded(ctx, known)
}

func (c *Change) find(part string) pushv1.Entry {
	if i := slices.IndexFunc(c.known, func(known pushv1.Entry) bool { return known.Part == part }); i >= 0 {
		return c.known[i]
	}
	return pushv1.Entry{}
}

func (c *Change) isStrangers() bool {
	return c.state.Exists && c.state.CanMark && !c.state.Marked && !c.ours
}

// Set edits the secret in memory. The items are all that the spec has for it, a whole secret before its parts.
func (c *Change) Set(ctx context.Context, items []Item) error {
	before := make([]stored, len(items))
	for i, item := range items {
		var err error
		if !c.state.WriteOnly || c.policy.IfNotExists {
			before[i].value, before[i].found, err = c.draft.Get(ctx, item.Record.Part)
		}
		if err != nil {
			return item.Wrap(err)
		}
	}
	for i, item := range items {
		if c.skips(item, before[i]) {
			continue
		}
		if c.isStrangers() && !c.policy.Adopt {
			return item.Wrap(ErrNotOurs)
		}
		if err := c.draft.Set(ctx, item.Record.Part, item.Entry); err != nil {
			return item.Wrap(err)
		}
		if err := c.spareOthers(ctx, item.Record.Part, before[i]); err != nil {
			return item.Wrap(err)
		}
	}
	for i, item := range items {
		if item.Behind {
			c.recordBehind(item)
		} else if err := c.record(ctx, item, before[i]); err != nil {
			return item.Wrap(err)
		}
	}
	c.write = c.write || !c.state.WriteOnly && c.draft.Changed()
	return c.updateList(ctx)
}

type stored struct {
	value []byte
	found bool
}

func (c *Change) skips(item Item, before stored) bool {
	return item.Current || item.Behind || c.policy.IfNotExists && before.found
}

// record says whose an entry is once the edits are saved.
func (c *Change) record(ctx context.Context, item Item, before stored) error {
	next, known := item.Record, c.find(item.Record.Part)
	next.State, next.Fingerprint, next.Identity = known.State, known.Fingerprint, c.identity
	next.Created = !c.state.Exists && !c.state.WriteOnly || slices.ContainsFunc(c.known, func(known pushv1.Entry) bool {
		return known.Created && known.State == pushv1.StateWritten
	})
	next.Shared = c.shared && next.Part != ""
	if c.skips(item, before) {
		if c.policy.Adopt && known.State != pushv1.StateWritten {
			next.State, next.Fingerprint = pushv1.StateWritten, c.fingerprint(next, before.value)
		} else if known.State != pushv1.StateWritten && known.State != pushv1.StateEqual {
			next.State, next.Fingerprint = pushv1.StateSkipped, ""
		} else if c.policy.IfNotExists && !c.policy.Key.Made(known.Fingerprint) && !c.state.WriteOnly {
			next.Fingerprint = c.fingerprint(next, before.value)
		}
		next.Members, next.Derived = c.memberHashes(next, before.value), known.Derived
		c.add(next, c.ours)
		return nil
	}

	value, _, err := c.draft.Get(ctx, next.Part)
	if err != nil {
		return err
	}
	next.Fingerprint, next.Members = c.fingerprint(next, value), c.memberHashes(next, value)
	differs := !before.found || !bytes.Equal(value, before.value)
	if c.state.WriteOnly {
		differs = c.policy.Resend || c.policy.IfNotExists || known.State != pushv1.StateWritten || known.Fingerprint != next.Fingerprint
	}
	isOpen := c.state.CanMark && !c.others.anyWithin(next.Part) || c.policy.Adopt
	isFollowed := c.state.CanMark && !isOpen && known.State != pushv1.StateWritten
	if differs && before.found && !isOpen && !c.state.CanMark {
		right, err := c.rightToOverwrite(next.Part, before.value, value)
		if err != nil {
			return err
		}
		isFollowed = right == pushv1.StateEqual
	}
	if keys := removedKeys(before.value, value); len(keys) >= 2 && 2*len(keys) > len(members(before.value)) && known.State == pushv1.StateWritten && (next.Part == "" || item.Entry.SourceKey == "") {
		c.Shrunk = append(c.Shrunk, Shrinkage{next, keys})
	}
	var losesOriginal bool
	if next.Derived, losesOriginal, err = c.trace(ctx, item, before, value); err != nil {
		return err
	} else if losesOriginal {
		c.Echoed = append(c.Echoed, next)
	}
	switch {
	case isFollowed:
		// To follow the source does not make it Inlay's.
		next.State = pushv1.StateEqual
	case differs && (known.State != pushv1.StateWritten || !c.state.Exists && !c.state.WriteOnly):
		next.State = pushv1.StatePending
	case !differs && isOpen:
		next.State = pushv1.StateWritten
	case !differs && known.State != pushv1.StateWritten:
		next.State = pushv1.StateEqual
	}
	c.write = c.write || differs
	c.add(next, true)
	return nil
}

func (c *Change) add(entry pushv1.Entry, mayMark bool) {
	c.entries = append(c.entries, entry)
	c.write = c.write || (mayMark || c.policy.Adopt) && c.state.CanMark && !c.state.Marked
}

// Remove takes out the listed entries of these parts that Inlay wrote. Call it before Set.
func (c *Change) Remove(ctx context.Context, parts []string, othersFollow bool) error {
	for _, part := range parts {
		known := c.find(part)
		switch isOurs, found, err := c.wrote(ctx, known); {
		case err != nil:
			return err
		case found && isOurs:
			c.Removed = append(c.Removed, known)
		case found:
			c.Left = append(c.Left, known)
		}
	}
	for _, known := range c.Removed {
		isEmpty := known.Part == ""
		if !isEmpty {
			var err error
			if isEmpty, err = c.draft.Remove(known.Part); err != nil {
				return fmt.Errorf("%s: %w", known, err)
			}
			isEmpty = isEmpty && (c.state.Marked || known.Created) && !c.shared
		}
		c.write, c.destroy = true, c.destroy || isEmpty && !othersFollow
	}
	if othersFollow {
		return nil
	}
	return c.updateList(ctx)
}

// Owns reports whether Remove would take out a part.
func (c *Change) Owns(ctx context.Context, part string) (bool, error) {
	isOurs, found, err := c.wrote(ctx, c.find(part))
	return isOurs && found, err
}

func (c *Change) wrote(ctx context.Context, known pushv1.Entry) (isOurs, found bool, _ error) {
	isOurs = known.State == pushv1.StateWritten && !c.isStrangers() && (known.Part != "" || len(c.others) == 0)
	if c.state.WriteOnly {
		return isOurs, true, nil
	}
	value, found, err := c.draft.Get(ctx, known.Part)
	if !c.state.CanMark || c.policy.IfNotExists || known.ReadBy != "" {
		// With no mark, or where Inlay puts no value back, only the value tells Inlay's entry from one that someone has put in its place.
		isOurs = isOurs && !c.isTouched(known, value)
	}
	return isOurs, found, err
}

// Identity is equal for two changes that may be to one secret. It is empty for a secret that is known not to exist.
func (c *Change) Identity(ctx context.Context) (string, error) {
	if !c.state.Exists && !c.state.WriteOnly {
		return "", nil
	}
	return c.draft.Identity(ctx)
}

// Intent lists the entries that must be in the status before Commit. Otherwise a write whose answer is lost would look like someone else's.
func (c *Change) Intent() []pushv1.Entry {
	return slices.DeleteFunc(slices.Clone(c.entries), func(entry pushv1.Entry) bool { return entry.State != pushv1.StatePending })
}

// IsWriteOnly reports whether loading read nothing.
func (c *Change) IsWriteOnly() bool { return c.state.WriteOnly }

// Writes reports whether Commit sends anything.
func (c *Change) Writes() bool { return c.write }

// Commit makes the one write, if there is any, and gives the entries of Set.
func (c *Change) Commit(ctx context.Context) ([]pushv1.Entry, error) {
	var err error
	if c.destroy {
		err = c.draft.Delete(ctx)
	} else if c.write {
		err = c.draft.Save(ctx)
	}
	if err != nil {
		return nil, err
	}
	entries := slices.Clone(c.entries)
	for i := range entries {
		if entries[i].State == pushv1.StatePending {
			entries[i].State = pushv1.StateWritten
		}
	}
	return entries, nil
}
