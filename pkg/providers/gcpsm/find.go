package gcpsm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/pkg/providers"
)

const pageSize = 1000

type listed struct {
	name   string
	labels map[string]string
}

// Find filters one listing that all searches share, so a tenant's text never becomes a part of the service's filter language.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if query.Name == nil && len(query.Tags) == 0 && query.Path == "" {
		return nil, errors.New("needs name, tags or path")
	}
	secrets, err := s.listings.Do(ctx, struct{}{}, s.list)
	if err != nil {
		return nil, fmt.Errorf("listing secrets: %w", err)
	}
	if query.Path != "" && !slices.ContainsFunc(secrets, func(secret listed) bool { return strings.HasPrefix(secret.name, query.Path) }) {
		return nil, providers.NothingUnder(query.Path)
	}
	var names []string
	for _, secret := range secrets {
		if secret.matches(query) {
			names = append(names, secret.name)
		}
	}
	return search.Values(ctx, names, func(ctx context.Context, name string) ([]byte, error) {
		return s.Get(ctx, providers.Ref{Key: name})
	})
}

func (l listed) matches(query providers.Query) bool {
	switch {
	case !strings.HasPrefix(l.name, query.Path):
		return false
	case query.Name != nil:
		return query.Name.MatchString(l.name)
	default:
		return search.HasTags(l.labels, query.Tags)
	}
}

func (s *store) list(ctx context.Context) ([]listed, error) {
	parent, err := s.parent(ctx)
	if err != nil {
		return nil, err
	}
	var secrets []listed
	var budget search.Collector
	for secret, err := range s.service.ListSecrets(ctx, &secretmanagerpb.ListSecretsRequest{Parent: parent, PageSize: pageSize}).All() {
		if err != nil {
			return nil, cause(err)
		}
		if err := budget.Page(1, len(secret.GetName())); err != nil {
			return nil, err
		}
		secrets = append(secrets, listed{path.Base(secret.GetName()), secret.GetLabels()})
	}
	return secrets, nil
}
