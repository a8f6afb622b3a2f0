package push

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
)

// maxMembers and memberLength bound the size of a status.
const maxMembers, memberLength = 100, 6

// FindRotated is for the items that an ExternalSecret reads back into their source, which is then no newer than the store unless it has changed.
// It sets Behind where only the store has changed, and gives the items for which both may have. Call it before Set.
func (c *Change) FindRotated(ctx context.Context, items []Item) (conflicts []Item, _ error) {
	if c.state.WriteOnly || c.policy.IfNotExists || c.isStrangers() && !c.policy.Adopt {
		return nil, nil
	}
	var next [][]byte
	for i, item := range items {
		known := c.find(item.Record.Part)
		// A value that was generated once has a hold of its own.
		if item.Record.ReadBy == "" || known.Once {
			continue
		}
		value, found, err := c.draft.Get(ctx, item.Record.Part)
		if err != nil {
			return nil, item.Wrap(err)
		}
		isRecorded := c.policy.Key.Made(known.Fingerprint) && known.State != pushv1.StatePending
		if !found || value == nil || isRecorded && !c.isTouched(known, value) {
			continue
		}
		if next == nil {
			if next, err = c.preview(ctx, items); err != nil {
				return nil, err
			}
		}
		switch {
		case bytes.Equal(value, next[i]):
		case isRecorded && (!c.isTouched(known, next[i]) || known.Inputs != "" && known.Inputs == item.Record.Inputs):
			items[i].Behind = true
		case !c.losesNews(known, value, next[i]):
		case isRecorded || !item.IsAsRead:
			conflicts = append(conflicts, item)
		default:
			// With nothing to compare with, as after a takeover, the source's value stands for the one that the store had.
			items[i].Behind, items[i].Record.Fingerprint = true, c.fingerprint(item.Record, next[i])
			items[i].Record.Members = c.memberHashes(item.Record, next[i])
		}
	}
	return conflicts, nil
}

// preview gives what the store would have for each item. It reads the secret again, since an edit cannot be undone.
func (c *Change) preview(ctx context.Context, items []Item) (values [][]byte, _ error) {
	draft, err := c.writer.Load(ctx, DestinationOf(items[0].Record.Data))
	if err != nil {
		return nil, items[0].Wrap(err)
	}
	for _, item := range items {
		if err := draft.Set(ctx, item.Record.Part, item.Entry); err != nil {
			return nil, item.Wrap(err)
		}
	}
	for _, item := range items {
		value, _, err := draft.Get(ctx, item.Record.Part)
		if values = append(values, value); err != nil {
			return nil, item.Wrap(err)
		}
	}
	return values, nil
}

// losesNews is false for a JSON object of which a write would change only the members that are as they were last pushed.
func (c *Change) losesNews(known pushv1.Entry, stored, next []byte) bool {
	before, after := members(stored), members(next)
	for key, value := range before {
		if kept, isKept := after[key]; (!isKept || !bytes.Equal(kept, value)) && !slices.Contains(known.Members, c.memberHash(known, key, value)) {
			return true
		}
	}
	for key, value := range after {
		// The store has removed it.
		if _, isStored := before[key]; !isStored && slices.Contains(known.Members, c.memberHash(known, key, value)) {
			return true
		}
	}
	return before == nil
}

func (c *Change) memberHashes(entry pushv1.Entry, text []byte) (hashes []string) {
	if entry.ReadBy == "" {
		return nil
	}
	for key, value := range members(text) {
		hashes = append(hashes, c.memberHash(entry, key, value))
	}
	slices.Sort(hashes)
	return hashes[:min(len(hashes), maxMembers)]
}

func (c *Change) memberHash(entry pushv1.Entry, key string, value []byte) string {
	return hex.EncodeToString(c.policy.Key.Sum([]byte(entry.Place), []byte(entry.Part), []byte(key), value)[:memberLength])
}

// recordBehind keeps what was last pushed, against which the next push tells again which side has changed.
func (c *Change) recordBehind(item Item) {
	next, known := item.Record, c.find(item.Record.Part)
	if next.Fingerprint == "" {
		next.Fingerprint, next.Members, next.Inputs = known.Fingerprint, known.Members, known.Inputs
	}
	next.State, next.Created, next.Identity, next.Shared = known.State, known.Created, c.identity, c.shared && next.Part != ""
	if next.Derived = known.Derived; next.State != pushv1.StateWritten && next.State != pushv1.StateEqual {
		next.State = pushv1.StateSkipped
	}
	c.entries = append(c.entries, next)
}
