package azurekv

import (
	"context"
	"errors"
	"fmt"
	"path"

	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/pkg/providers"
)

type listed struct {
	name string
	tags map[string]string
}

func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if query.Path != "" && query.Name == nil && len(query.Tags) == 0 {
		return nil, errors.New("a Key Vault has no paths, so path alone would find every secret; use name or tags")
	}
	secrets, err := s.listings.Do(ctx, struct{}{}, s.listEnabled)
	if err != nil {
		return nil, fmt.Errorf("listing secrets: %w", err)
	}
	var names []string
	for _, secret := range secrets {
		if (query.Name == nil || query.Name.MatchString(secret.name)) && search.HasTags(secret.tags, query.Tags) {
			names = append(names, secret.name)
		}
	}
	return search.Values(ctx, names, func(ctx context.Context, name string) ([]byte, error) {
		return s.Get(ctx, providers.Ref{Key: name})
	})
}

func (s *store) listEnabled(ctx context.Context) ([]listed, error) {
	var secrets []listed
	var budget search.Collector
	for pager := s.secrets.NewListSecretPropertiesPager(nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, cause(err)
		}
		size := 0
		for _, item := range page.Value {
			if item == nil || item.ID == nil || item.Attributes == nil || item.Attributes.Enabled == nil {
				return nil, errUnreadable
			}
			if *item.Attributes.Enabled {
				secret := listed{path.Base(string(*item.ID)), plainTags(item.Tags)}
				secrets, size = append(secrets, secret), size+len(*item.ID)
				for name, value := range secret.tags {
					size += len(name) + len(value)
				}
			}
		}
		if err := budget.Page(len(page.Value), size); err != nil {
			return nil, err
		}
	}
	return secrets, nil
}
