package onepassword

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const (
	showInterval = 200 * time.Millisecond
	// lostAfter is when a write that has not shown is taken for one that never landed.
	lostAfter = 5 * time.Minute
)

// showTimeout is how long a push waits for its write to show.
var showTimeout = 10 * time.Second

var errNotShown = errors.New("the Connect server does not show the last write to this item yet")

// Connect has no check-and-set, takes any number of items with one title, and answers from a copy that lags its writes.
// These are kept for the process, since several stores reach one item and a client may be replaced at any time.
var (
	// writing has the places that a push is writing to.
	writing sync.Map
	// unseen has, for each place whose last write has not shown, a pointer to the stamp from before it.
	unseen sync.Map
)

type place struct{ server, vaultID, key string }

func (d *draft) placeIn(vaultID string) place { return place{d.store.server, vaultID, d.key} }

// checkShown refuses an item, or the lack of one, that is known to be out of date.
func (d *draft) checkShown() error {
	for _, name := range d.store.vaults {
		// find has reported a vault that matters and cannot be resolved.
		vaultID, _ := resolve(d.visible, name)
		if before, found := unseen.Load(d.placeIn(vaultID)); found && *before.(*string) == d.loaded.stamp() {
			return errNotShown
		}
	}
	return nil
}

func (d *draft) Save(ctx context.Context) error {
	if !d.Changed() {
		return nil
	}
	method, path := http.MethodPost, itemsPath(d.vaultID)
	if d.loaded != nil {
		method, path = http.MethodPut, itemPath(d.vaultID, d.loaded.ID)
	}
	body, err := cmp.Or(d.loaded, newDocument(d.vaultID, d.key)).edited(d.edits, d.tags)
	if err != nil {
		return err
	}
	return d.write(ctx, method, path, body, func(now *document) bool { return now.has(d.edits) })
}

func (d *draft) Delete(ctx context.Context) error {
	return d.write(ctx, http.MethodDelete, itemPath(d.vaultID, d.loaded.ID), "", func(now *document) bool { return now == nil || now.ID != d.loaded.ID })
}

// write sends one request if the item is still as it was loaded, and waits until it shows.
func (d *draft) write(ctx context.Context, method, path, body string, shows func(*document) bool) error {
	at, before := d.placeIn(d.vaultID), new(d.loaded.stamp())
	if _, isBusy := writing.LoadOrStore(at, true); isBusy {
		return providers.ErrConflict
	}
	defer writing.Delete(at)
	now, err := d.find(ctx)
	switch err = cmp.Or(err, d.checkShown()); {
	case err != nil || now == nil && method == http.MethodDelete:
		return err
	case now.stamp() != *before:
		return providers.ErrConflict
	}

	unseen.Store(at, before)
	time.AfterFunc(lostAfter, func() { unseen.CompareAndDelete(at, before) })
	if _, err = d.store.api.send(storehttp.AsWrite(ctx), method, path, body); err != nil {
		code := storehttp.StatusOf(err).Code
		if code/100 == 4 {
			unseen.Delete(at)
		}
		if code == http.StatusNotFound && method == http.MethodDelete {
			return nil
		}
		return providers.MaskAnswer(err, d.values()...)
	}
	if wait.PollUntilContextTimeout(ctx, showInterval, showTimeout, true, func(ctx context.Context) (bool, error) {
		// A list can have an item that cannot be read yet, or any more.
		now, err := d.find(ctx)
		return err == nil && now.stamp() != *before && shows(now), nil
	}) != nil {
		return errNotShown
	}
	unseen.Delete(at)
	return nil
}

// values gives all that a write holds, the fields of others too.
func (d *draft) values() (values [][]byte) {
	for _, value := range d.edits {
		if value != nil {
			values = append(values, []byte(*value))
		}
	}
	for _, field := range cmp.Or(d.loaded, &document{}).Fields {
		values = append(values, []byte(field.Value))
	}
	return values
}
