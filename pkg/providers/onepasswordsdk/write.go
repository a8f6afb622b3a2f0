package onepasswordsdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/1password/onepassword-sdk-go"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// Locate implements providers.Writer. A whole Secret becomes fields of its keys' names, whatever the property.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	switch {
	case s.environment != "":
		return providers.Address{}, fmt.Errorf("%s.environment: an Environment can only be read", settingsPath)
	case strings.TrimSpace(to.Key) == "":
		return providers.Address{}, errors.New("remoteKey: must be an item's title or ID")
	}
	address := providers.Address{Secret: fmt.Sprintf("onepasswordSDK %q", []string{s.account, s.vault, to.Key})}
	if to.SourceKey != "" {
		address.Part = cmp.Or(to.Property, "password")
	}
	_, err := providers.ParseMetadata[metadata](to.Metadata)
	return address, err
}

// Load implements providers.Writer. It always looks at the vault, and fetches the item only if that has changed.
func (s *store) Load(ctx context.Context, to providers.Destination) (providers.Draft, error) {
	now, err := s.lookedAfter(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	named, err := now.named(to.Key)
	if errors.Is(err, errNoItem) {
		return &draft{store: s, item: onepassword.Item{Title: to.Key, VaultID: now.vault.ID, Category: onepassword.ItemCategoryServer}}, nil
	} else if err != nil {
		return nil, err
	}
	item, err := s.item(ctx, named)
	if err != nil {
		return nil, err
	}
	loaded := &draft{store: s, loaded: item, item: *item}
	loaded.item.Fields, loaded.item.Tags = slices.Clone(item.Fields), slices.Clone(item.Tags)
	return loaded, nil
}

func (d *draft) Save(ctx context.Context) error {
	if !d.Changed() {
		return nil
	}
	item := d.item
	if d.loaded == nil {
		// Titles need not be unique, so 1Password would not refuse a second item.
		if err := d.confirmUnchanged(ctx); err != nil {
			return err
		}
		return d.store.change(ctx, func(ctx context.Context, sdk *onepassword.Client) (onepassword.Item, error) {
			return sdk.Items().Create(ctx, onepassword.ItemCreateParams{Category: item.Category, VaultID: item.VaultID, Title: item.Title, Fields: item.Fields, Tags: item.Tags})
		})
	}
	item.Fields = slices.Clone(item.Fields)
	for i, field := range item.Fields {
		if field.FieldType == onepassword.ItemFieldTypeUnsupported {
			return fmt.Errorf("the item's field %q is of a type that 1Password's SDK cannot write back", field.Title)
		}
		// The SDK gives an empty section ID, and refuses to take one.
		if field.SectionID != nil && *field.SectionID == "" {
			item.Fields[i].SectionID = nil
		}
	}
	// The item's version makes this a check-and-set.
	return d.store.change(ctx, func(ctx context.Context, sdk *onepassword.Client) (onepassword.Item, error) {
		return sdk.Items().Put(ctx, item)
	})
}

// Delete takes out the fields that a push of a whole Secret made. The item goes only if nothing else is in it.
func (d *draft) Delete(ctx context.Context) error {
	if d.item.Fields = slices.DeleteFunc(d.item.Fields, isFromWhole); !d.isEmpty() {
		return d.Save(ctx)
	}
	// A deletion names no version.
	err := d.confirmUnchanged(ctx)
	if err == nil {
		item := d.item
		err = d.store.change(ctx, func(ctx context.Context, sdk *onepassword.Client) (onepassword.Item, error) {
			return item, sdk.Items().Delete(ctx, item.VaultID, item.ID)
		})
	}
	if errors.Is(err, errNoItem) || storehttp.StatusOf(err).Code == http.StatusNotFound {
		return nil
	}
	return err
}

// confirmUnchanged gives errNoItem for an item that has gone since it was loaded.
func (d *draft) confirmUnchanged(ctx context.Context) error {
	again, err := d.store.Load(ctx, providers.Destination{Key: cmp.Or(d.item.ID, d.item.Title)})
	if err != nil {
		return err
	}
	switch now := again.(*draft).loaded; {
	case now == nil && d.loaded != nil:
		return errNoItem
	case now != nil && (d.loaded == nil || now.Version != d.loaded.Version):
		return providers.ErrConflict
	}
	return nil
}

// change is never repeated: 1Password's throttling lasts for up to an hour, and any other failure may have landed.
func (s *store) change(ctx context.Context, write func(context.Context, *onepassword.Client) (onepassword.Item, error)) error {
	_, err := inTurn(ctx, s, func() (onepassword.Item, error) {
		s.outdated = true
		return ask(ctx, &s.session, write)
	})
	if storehttp.StatusOf(err).Code == http.StatusConflict {
		return providers.ErrConflict
	}
	return err
}
