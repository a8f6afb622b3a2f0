package onepassword

import (
	"context"
	"fmt"
	"slices"

	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/pkg/providers"
)

// Find gives the fields whose label matches. The first of each label wins.
// It gives no files: External Secrets Operator looks for them in the list of items, where Connect names none.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	visible, err := s.visibleVaults(ctx)
	if err != nil {
		return nil, err
	}
	vaults := s.vaults
	if len(query.Tags) > 0 {
		vaults = vaults[:1]
	}
	var found collection
	for _, name := range vaults {
		vaultID, err := resolve(visible, name)
		if err != nil {
			return nil, err
		}
		if err := s.search(ctx, &found, vaultID, query); err != nil {
			return nil, fmt.Errorf("vault %q: %w", name, err)
		}
	}
	if hasPath(query) && len(query.Tags) == 0 && found.items == 0 {
		// As in locate, a missing item is an ordinary error.
		return nil, fmt.Errorf("path %q: no such item in the vaults %q", query.Path, s.vaults)
	}
	return found.Values(), nil
}

func (s *store) search(ctx context.Context, found *collection, vaultID string, query providers.Query) error {
	listed, err := s.api.items(ctx, vaultID)
	if err != nil {
		return err
	}
	wanted := func(name string) bool { return !found.has(name) && (query.Name == nil || query.Name.MatchString(name)) }
	for _, summary := range listed {
		if !summary.matches(query) {
			continue
		}
		found.items++
		if err := s.addFields(ctx, found, vaultID, summary.ID, wanted); err != nil {
			return fmt.Errorf("item %q: %w", summary.Title, err)
		}
	}
	return nil
}

// matches ignores the values of tags, which 1Password does not have.
func (i item) matches(query providers.Query) bool {
	for tag := range query.Tags {
		if !slices.Contains(i.Tags, tag) {
			return false
		}
	}
	return len(query.Tags) > 0 || !hasPath(query) || query.Path == i.Title
}

func hasPath(query providers.Query) bool { return query.Path != "" || query.EmptyPath }

func (s *store) addFields(ctx context.Context, found *collection, vaultID, id string, wanted func(string) bool) error {
	whole, err := s.api.item(ctx, vaultID, id)
	if err != nil {
		return err
	}
	fields, err := whole.fields(wanted)
	if err != nil {
		return err
	}
	for label, value := range fields {
		if err := found.Add(label, value); err != nil {
			return err
		}
	}
	return nil
}

// collection holds the values of many answers, to the size limit of one.
type collection struct {
	search.Collector
	// items counts those that were searched.
	items int
}

func (c *collection) has(name string) bool {
	_, exists := c.Values()[name]
	return exists
}
