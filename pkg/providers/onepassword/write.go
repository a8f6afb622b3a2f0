package onepassword

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"inlay.dev/inlay/pkg/providers"
)

// pushSettings is the spec of an entry's metadata.
type pushSettings struct {
	Tags  []string `json:"tags"`
	Vault string   `json:"vault"`
}

func (s *store) parseSettings(to providers.Destination) (pushSettings, error) {
	settings, err := providers.ParseMetadata[pushSettings](to.Metadata)
	if err == nil && settings.Vault != "" && !slices.Contains(s.vaults, settings.Vault) {
		err = fmt.Errorf("metadata.spec.vault: %q is not in %s.vaults", settings.Vault, settingsPath)
	}
	return settings, err
}

// Locate implements providers.Writer. Any of the store's vaults may hold the item, so the address has them all.
func (s *store) Locate(to providers.Destination) (providers.Address, error) {
	_, err := s.parseSettings(to)
	switch {
	case to.Key == "":
		err = errors.New("the remote key must be an item's title or ID")
	case to.SourceKey == "":
		err = errors.New("1Password takes one key of the source for each field; set secretKey")
	}
	return providers.Address{Secret: fmt.Sprintf("%s %q %q", s.server, s.vaults, to.Key), Part: cmp.Or(to.Property, defaultLabel)}, err
}

// draft is an item.
type draft struct {
	// store shares no reads.
	store   *store
	key     string
	visible []vault
	// vaultID is where the item is, or would be made.
	vaultID string
	// loaded is nil if the item does not exist.
	loaded *document
	// edits has the new value of each label, or nil for one that goes.
	edits map[string]*string
	tags  []string
}

// Load implements providers.Writer.
func (s *store) Load(ctx context.Context, to providers.Destination) (_ providers.Draft, err error) {
	alone := &store{server: s.server, vaults: s.vaults, versions: s.versions, api: &api{address: s.api.address, token: s.api.token, client: s.api.client, unshared: true}}
	d := &draft{store: alone, key: to.Key, edits: map[string]*string{}}
	if d.visible, err = alone.visibleVaults(ctx); err != nil {
		return nil, err
	}
	if d.loaded, err = d.find(ctx); err != nil {
		return nil, err
	}
	if d.loaded != nil {
		d.vaultID = d.loaded.Vault.ID
	} else if d.vaultID, err = resolve(d.visible, s.vaults[0]); err != nil {
		return nil, err
	}
	return d, d.checkShown()
}

// find gives nil for no item. Like a read, it passes over no vault.
func (d *draft) find(ctx context.Context) (*document, error) {
	for rank, name := range d.store.vaults {
		vaultID, err := resolve(d.visible, name)
		if err != nil {
			return nil, err
		}
		found, exists, err := d.store.lookIn(ctx, vaultID, d.key, rank == 0 && itemID.MatchString(d.key))
		if err != nil {
			return nil, fmt.Errorf("vault %q: %w", name, err)
		}
		if exists {
			return d.store.api.document(ctx, vaultID, found.ID)
		}
	}
	return nil, nil
}

func (d *draft) State() providers.State { return providers.State{Exists: d.loaded != nil} }

func (d *draft) Identity(context.Context) (string, error) { return d.loaded.ID, nil }

func (d *draft) Get(_ context.Context, label string) ([]byte, bool, error) {
	if value, isEdited := d.edits[label]; isEdited && value == nil {
		return nil, false, nil
	} else if isEdited {
		return []byte(*value), true, nil
	}
	matches := d.loaded.labelled(label)
	switch {
	case len(matches) > 1:
		return nil, false, fmt.Errorf("several fields have the label %q; rename all but one", label)
	case len(matches) == 0 || matches[0].isBlank():
		return nil, false, nil
	}
	return []byte(matches[0].Value), true, nil
}

func (d *draft) Set(_ context.Context, label string, entry providers.Entry) error {
	settings, err := d.store.parseSettings(entry.Destination)
	text, textErr := entry.Text()
	switch err = cmp.Or(err, textErr); {
	case err != nil || d.loaded != nil:
	case itemID.MatchString(d.key):
		err = errors.New("no item has this ID, and a new item needs a title")
	case settings.Vault != "":
		d.vaultID, err = resolve(d.visible, settings.Vault)
	}
	d.edits[label], d.tags = &text, append(d.tags, settings.Tags...)
	return err
}

func (d *draft) Remove(label string) (bool, error) {
	d.edits[label] = nil
	return len(d.loaded.Files)+len(d.loaded.URLs) == 0 && !slices.ContainsFunc(d.loaded.Fields, func(field documentField) bool {
		value, isEdited := d.edits[field.Label]
		return !field.isBlank() && (!isEdited || value != nil)
	}), nil
}

func (d *draft) Changed() bool {
	return !d.loaded.has(d.edits) || d.loaded != nil && len(d.loaded.missingTags(d.tags)) > 0
}
