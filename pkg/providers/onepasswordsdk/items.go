package onepasswordsdk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/1password/onepassword-sdk-go"

	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/remote/storehttp"
)

// errNoItem is not providers.ErrNotFound: an item that was archived or moved by mistake must not delete a target, and with
// External Secrets Operator it does not.
var errNoItem = errors.New("the vault has no such item")

func inTurn[T any](ctx context.Context, s *store, work func() (T, error)) (none T, _ error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return none, fmt.Errorf("waiting for 1Password: %w", context.Cause(ctx))
	}
	defer s.turn.Release(1)
	return work()
}

// named gives the item with that ID, or else that title.
func (s *snapshot) named(name string) (*entry, error) {
	if matches := filter(s.entries, func(e *entry) bool { return e.ID == name }); len(matches) > 0 {
		return matches[0], nil
	}
	return only(filter(s.entries, func(e *entry) bool { return e.Title == name }))
}

func only(matches []*entry) (*entry, error) {
	switch len(matches) {
	case 0:
		return nil, errNoItem
	case 1:
		return matches[0], nil
	}
	return nil, fmt.Errorf("%d items have this title; rename the others, or use the item's ID", len(matches))
}

// item fetches an entry's item once. The caller must not change it.
func (s *store) item(ctx context.Context, of *entry) (*onepassword.Item, error) {
	return inTurn(ctx, s, func() (*onepassword.Item, error) {
		if of.item != nil {
			return of.item, nil
		}
		began := time.Now()
		item, err := ask(ctx, &s.session, func(ctx context.Context, sdk *onepassword.Client) (onepassword.Item, error) {
			return sdk.Items().Get(ctx, of.VaultID, of.ID)
		})
		if err != nil {
			return nil, err
		}
		of.item, of.fetched = &item, began
		return of.item, nil
	})
}

// part fetches something else of an item that has been fetched, once unless it is volatile.
func (s *store) part(ctx context.Context, of *entry, key string, volatile bool, fetch func(context.Context, *onepassword.Client) ([]byte, error)) ([]byte, error) {
	value, err := inTurn(ctx, s, func() ([]byte, error) {
		if known, found := of.parts[key]; found {
			return known.value, known.err
		}
		value, err := ask(ctx, &s.session, fetch)
		if err == nil && !volatile || storehttp.StatusOf(err).Code == http.StatusUnprocessableEntity {
			of.parts[key] = part{value, err}
		}
		return value, err
	})
	if err != nil {
		return nil, err
	}
	return value, budget.From(ctx).Spend(budget.Cost{Bytes: float64(len(value))})
}

func (s *store) file(ctx context.Context, of *entry, file onepassword.FileAttributes) ([]byte, error) {
	if file.Size > storehttp.MaxResponseSize {
		return nil, storehttp.ErrResponseSize
	}
	return s.part(ctx, of, "file "+file.ID, false, func(ctx context.Context, sdk *onepassword.Client) ([]byte, error) {
		return sdk.Items().Files().Read(ctx, of.VaultID, of.ID, file)
	})
}

func attachments(item *onepassword.Item) (files []onepassword.FileAttributes) {
	for _, file := range item.Files {
		files = append(files, file.Attributes)
	}
	return files
}

func allFiles(item *onepassword.Item) []onepassword.FileAttributes {
	if item.Document != nil {
		return append(attachments(item), *item.Document)
	}
	return attachments(item)
}
