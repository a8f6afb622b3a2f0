package aws

import (
	"context"
	"errors"
	"slices"

	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// finder is one call of Find.
type finder struct {
	providers.Query
	store *store
	// sawSecret means that the service listed one, whether or not its name matched.
	sawSecret bool
	found     search.Collector
}

// Find implements providers.Reader. It gives each secret whole, by its full name. The store's prefix plays no part.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if query.Name == nil && len(query.Tags) == 0 {
		return nil, errors.New("an aws store needs name or tags")
	}
	finder := &finder{Query: query, store: s}
	if err := s.service.find(ctx, finder); err != nil {
		return nil, err
	}
	if len(finder.found.Values()) == 0 && query.Path != "" && !finder.sawSecret {
		// The service has applied the tags, so only a second listing tells an empty path from no match.
		if len(finder.Tags) > 0 {
			if holds, err := s.service.holdsAny(ctx, query.Path); holds || err != nil {
				return finder.found.Values(), err
			}
		}
		return nil, providers.NothingUnder(query.Path)
	}
	return finder.found.Values(), nil
}

// matches is called for each name that the service lists.
func (s *finder) matches(name string) bool {
	s.sawSecret = true
	return s.Name == nil || s.Name.MatchString(name)
}

// fetch adds the secrets of a listing that match.
func (s *finder) fetch(ctx context.Context, names []string) error {
	names = slices.DeleteFunc(names, func(name string) bool { return !s.matches(name) })
	return s.found.Read(ctx, names, func(ctx context.Context, name string) ([]byte, error) { return s.store.read(ctx, read{name: name}) })
}

// paginator is any of the SDK's.
type paginator[Page, Option any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...Option) (*Page, error)
}

func eachPage[Page, Option any](ctx context.Context, session *awsauth.Session, pages paginator[Page, Option], visit func(*Page) error) error {
	// How many entries a page holds is the SDK's to know, so each counts as an empty one.
	for budget := new(search.Collector); pages.HasMorePages(); {
		if err := budget.Page(0, 0); err != nil {
			return err
		}
		page, err := pages.NextPage(storehttp.AsSearch(ctx))
		if err != nil {
			return session.Failure(err)
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	return nil
}

// hasEntry reads up to the first entry, since a filtered listing can start with empty pages.
func hasEntry[Page, Option any](ctx context.Context, session *awsauth.Session, pages paginator[Page, Option], count func(*Page) int) (bool, error) {
	found := errors.New("found")
	err := eachPage(ctx, session, pages, func(page *Page) error {
		if count(page) > 0 {
			return found
		}
		return nil
	})
	if errors.Is(err, found) {
		return true, nil
	}
	return false, err
}

// add keeps a secret that came with its listing. Only a rollback reads it again.
func (s *finder) add(ctx context.Context, name string, listed providers.Versioned) error {
	value, err := providers.ReadVersioned(ctx, name, "", func(version string) (providers.Versioned, error) {
		if version == "" || version == listed.Version {
			return listed, nil
		}
		return s.store.shared(ctx, read{name: name, version: version})
	})
	if errors.Is(err, providers.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return s.found.Add(name, value)
}
