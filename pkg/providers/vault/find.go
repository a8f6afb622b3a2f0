package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"inlay.dev/inlay/pkg/providers"
)

const (
	parallelReads = 8
	// These end the search of a server that never stops listing.
	maxFindEntries = 100_000
	maxFindDepth   = 64
)

var errFindLimit = fmt.Errorf("the search passes the limit of %d entries, %d levels or %d MiB; narrow find.path",
	maxFindEntries, maxFindDepth, providers.MaxResponseSize>>20)

// entry is a secret or a folder, with the name that find gives it.
type entry struct {
	location
	key string
}

// search is one call of Find.
type search struct {
	store *store
	query providers.Query

	mutex         sync.Mutex
	next          []entry
	found         map[string][]byte
	entries, size int
	// passedOver means that a secret did not match.
	passedOver atomic.Bool
}

// Find implements providers.Reader. It gives each secret whole, by its path inside the mount.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if len(query.Tags) > 0 && !s.engine.versioned {
		return nil, fmt.Errorf("%s.version: a KV v1 engine keeps no tags", s.field)
	}
	prefix := query.Path
	if prefix != "" {
		prefix += "/"
	}
	root, err := s.engine.locate(prefix)
	if err != nil {
		return nil, err
	}

	search := &search{store: s, query: query, found: map[string][]byte{}}
	if err := search.list(ctx, entry{root, prefix}); errors.Is(err, providers.ErrNotFound) {
		// Vault has no empty folders: this one's last secret is gone, or it never had one.
		return nil, s.confirmAbsence(ctx, root, err)
	} else if err != nil {
		return nil, err
	}
	for depth := 0; len(search.next) > 0; depth++ {
		if depth == maxFindDepth {
			return nil, errFindLimit
		}
		if err := search.visitLevel(ctx); err != nil {
			return nil, err
		}
	}
	if len(search.found) == 0 && !search.passedOver.Load() {
		// The folder lists only deleted secrets.
		return nil, fmt.Errorf("%s: %w", root.metadataPath(), providers.ErrNotFound)
	}
	return search.found, nil
}

func (s *search) visitLevel(ctx context.Context) error {
	level := s.next
	s.next = nil
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, entry := range level {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			visit := s.collect
			if strings.HasSuffix(entry.key, "/") {
				visit = s.list
			}
			// A deleted secret is still listed, and any entry can go during the search.
			if err := visit(ctx, entry); !errors.Is(err, providers.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *search) list(ctx context.Context, folder entry) error {
	data, err := s.store.read(ctx, read{path: folder.metadataPath(), list: true})
	if err != nil {
		return err
	}
	var listing struct{ Keys []string }
	if json.Unmarshal(data, &listing) != nil || listing.Keys == nil {
		return errUnreadable
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, name := range listing.Keys {
		child, err := folder.child(name)
		if err != nil {
			return err
		}
		s.next = append(s.next, entry{child, folder.key + name})
		if err := s.spend(1, len(folder.key)+len(name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) collect(ctx context.Context, secret entry) error {
	if matches, err := s.matches(ctx, secret); !matches {
		s.passedOver.Store(true)
		return err
	}
	document, err := s.store.document(ctx, secret.location, "")
	if err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.found[secret.key] = document
	return s.spend(0, len(document))
}

func (s *search) matches(ctx context.Context, secret entry) (bool, error) {
	if s.query.Name != nil {
		return s.query.Name.MatchString(secret.key), nil
	}
	if len(s.query.Tags) == 0 {
		return true, nil
	}
	metadata, err := s.store.metadata(ctx, secret.location)
	for name, wanted := range s.query.Tags {
		if value, has := metadata[name]; !has || value != wanted {
			return false, err
		}
	}
	return true, nil
}

func (s *search) spend(entries, size int) error {
	s.entries += entries
	s.size += size
	if s.entries > maxFindEntries || s.size > providers.MaxResponseSize {
		return errFindLimit
	}
	return nil
}
