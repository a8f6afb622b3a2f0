package push

import (
	"context"
	"fmt"
	"slices"
	"strings"

	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/lastsync"
	"inlay.dev/inlay/pkg/providers"
)

// unmarkedIdentity is empty for a secret that does not exist, or whose service keeps marks.
func unmarkedIdentity(ctx context.Context, draft providers.Draft) (string, error) {
	if state := draft.State(); !state.Exists || state.CanMark || state.WriteOnly {
		return "", nil
	}
	identity, err := draft.Identity(ctx)
	return lastsync.Hash(identity), err
}

// Identify gives the entries of a secret that Commit has created its identity. If that fails, the next push does it.
func (c *Change) Identify(ctx context.Context, entries []pushv1.Entry) {
	if c.state.Exists || c.state.CanMark || c.state.WriteOnly || len(entries) == 0 {
		return
	}
	draft, err := c.writer.Load(ctx, DestinationOf(entries[0].Data))
	if err != nil {
		return
	}
	if identity, err := unmarkedIdentity(ctx, draft); err == nil {
		for i := range entries {
			entries[i].Identity = identity
		}
	}
}

// rightToOverwrite is for a service with no marks. It gives the state of the listed entry that allows the write.
// A whole secret holds the parts of others too, unless Inlay created it.
func (c *Change) rightToOverwrite(part string, before, after []byte) (pushv1.EntryState, error) {
	covers := func(known pushv1.Entry) bool {
		isOver := known.Part == part || known.Part == "" || part == "" && known.Created
		return isOver && (known.State == pushv1.StateWritten || known.State == pushv1.StateEqual)
	}
	known := c.find(part)
	if !covers(known) {
		i := slices.IndexFunc(c.known, covers)
		if i < 0 {
			return "", ErrNotOurs
		}
		known = c.known[i]
	}
	isTouched := known.Part == part && c.isTouched(known, before)
	if part == "" && (isTouched || known.Part != "") {
		others := slices.DeleteFunc(removedKeys(before, after), func(key string) bool { return c.find(key).State == pushv1.StateWritten })
		if len(others) > 0 {
			return "", fmt.Errorf("someone else has changed it, and the push would remove %s: %w", strings.Join(others, ", "), ErrNotOurs)
		}
	}
	if isTouched && known.State == pushv1.StateEqual {
		return "", ErrNotOurs
	}
	return known.State, nil
}
