package aws

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"inlay.dev/inlay/internal/awsauth"
	"inlay.dev/inlay/pkg/providers"
)

const (
	// parallelReads is small because a whole account shares one rate limit.
	parallelReads = 4
	// maxPages ends the search of a server that never stops listing.
	maxPages = 10_000
)

var errFindLimit = fmt.Errorf("the search passes the limit of %d pages or %d MiB; narrow find.path", maxPages, providers.MaxResponseSize>>20)

// search is one call of Find.
type search struct {
	providers.Query
	store *store
	// sawSecret means that the service listed one, whether or not its name matched.
	sawSecret bool

	mutex sync.Mutex
	found map[string][]byte
	size  int
}

// Find implements providers.Reader. It gives each secret whole, by its full name. The store's prefix plays no part.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if query.Name == nil && len(query.Tags) == 0 {
		return nil, errors.New("an aws store needs name or tags")
	}
	search := &search{Query: query, store: s, found: map[string][]byte{}}
	if err := s.service.find(ctx, search); err != nil {
		return nil, err
	}
	if len(search.found) == 0 && query.Path != "" && !search.sawSecret {
		// The service has applied the tags, so only a second listing tells an empty path from no match.
		if len(search.Tags) > 0 {
			if holds, err := s.service.holdsAny(ctx, query.Path); holds || err != nil {
				return search.found, err
			}
		}
		return nil, providers.NothingUnder(query.Path)
	}
	return search.found, nil
}

// matches is called for each name that the service lists.
func (s *search) matches(name string) bool {
	s.sawSecret = true
	return s.Name == nil || s.Name.MatchString(name)
}

func (s *search) add(name string, value []byte) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.found[name] = value
	if s.size += len(name) + len(value); s.size > providers.MaxResponseSize {
		return errFindLimit
	}
	return nil
}

// fetch adds the secrets of a listing that match.
func (s *search) fetch(ctx context.Context, names []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, name := range names {
		if !s.matches(name) {
			continue
		}
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			value, err := s.store.read(ctx, read{name: name})
			switch {
			case errors.Is(err, providers.ErrNotFound):
				// It has gone since it was listed, or has no value yet.
				return nil
			case err != nil:
				return err
			}
			return s.add(name, value)
		})
	}
	return group.Wait()
}

// paginator is any of the SDK's.
type paginator[Page, Option any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...Option) (*Page, error)
}

func eachPage[Page, Option any](ctx context.Context, session *awsauth.Session, pages paginator[Page, Option], visit func(*Page) error) error {
	for count := 0; pages.HasMorePages(); count++ {
		if count == maxPages {
			return errFindLimit
		}
		page, err := pages.NextPage(ctx)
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
