package fake

import (
	"context"
	"errors"

	"inlay.dev/inlay/pkg/providers"
)

// Locate implements providers.Writer.
func (c *client) Locate(to providers.Destination) (providers.Address, error) {
	if _, isWritten := c.newest[to.Key]; isWritten {
		return providers.Address{}, errors.New("the key already exists in the store's data")
	}
	return providers.Address{Secret: c.pushedKey(to.Key)}, nil
}

func (c *client) pushedKey(key string) string { return c.store + "/" + key }

// draft is a secret in memory. Only pushes put any there, so all have the mark.
type draft struct {
	providers.TextDraft
	key    string
	exists bool
}

// Load implements providers.Writer.
func (c *client) Load(_ context.Context, to providers.Destination) (providers.Draft, error) {
	value, found := c.pushed(to.Key)
	return &draft{providers.NewTextDraft([]byte(value), found), c.pushedKey(to.Key), found}, nil
}

func (d *draft) State() providers.State {
	return providers.State{Exists: d.exists, CanMark: true, Marked: d.exists}
}

func (d *draft) Save(context.Context) error {
	pushed.Store(d.key, string(d.Bytes()))
	return nil
}

func (d *draft) Delete(context.Context) error {
	pushed.Delete(d.key)
	return nil
}

func (d *draft) Identity(context.Context) (string, error) { return d.key, nil }
