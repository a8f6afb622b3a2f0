package azurekv

import (
	"context"
	"errors"
	"fmt"
	"path"

	"inlay.dev/inlay/internal/gather"
	"inlay.dev/inlay/pkg/providers"
)

// maxPages holds 100,000 secrets. The vault's address is a tenant's input, so its links may never end.
const maxPages = 4000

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
		if (query.Name == nil || query.Name.MatchString(secret.name)) && gather.HasTags(secret.tags, query.Tags) {
			names = append(names, secret.name)
		}
	}
	return gather.Values(ctx, names, func(ctx context.Context, name string) ([]byte, error) {
		return s.Get(ctx, providers.Ref{Key: name})
	})
}

func (s *store) listEnabled(ctx context.Context) ([]listed, error) {
	var secrets []listed
	size := 0
	pager := s.secrets.NewListSecretPropertiesPager(nil)
	for pages := 0; pager.More(); pages++ {
		if pages == maxPages || size > providers.MaxResponseSize {
			return nil, fmt.Errorf("the list is past the limit of %d pages or %d MiB", maxPages, providers.MaxResponseSize>>20)
		}
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, cause(err)
		}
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
	}
	return secrets, nil
}
