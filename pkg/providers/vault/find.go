package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/pkg/providers"
)

// maxFindDepth ends the search of a server whose folders never end.
const maxFindDepth = 64

// entry is a secret or a folder, with the name that find gives it.
type entry struct {
	location
	key string
}

// finder is one call of Find.
type finder struct {
	store *store
	query providers.Query

	found search.Collector
	mutex sync.Mutex
	// next is the level below the one that is being read.
	next []entry
	// passedOver means that a secret did not match.
	passedOver atomic.Bool
}

// Find implements providers.Reader. It gives each secret whole, by its path inside the mount.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if len(query.Tags) > 0 && !s.engine.versioned {
		return nil, fmt.Errorf("%s.version: a KV v1 engine keeps no tags", s.field)
	}
	prefix := query.Path
	// As in External Secrets Operator, the names below an empty path start with a slash.
	if prefix != "" || query.EmptyPath {
		prefix += "/"
	}
	root, err := s.engine.locate(prefix, true)
	if err != nil {
		return nil, err
	}

	if s.flatFind {
		prefix = ""
	}
	walk := &finder{store: s, query: query}
	if err := walk.list(ctx, entry{root, prefix}); errors.Is(err, providers.ErrNotFound) {
		// Vault has no empty folders: this one's last secret is gone, or it never had one.
		return nil, s.confirmAbsence(ctx, root, err)
	} else if err != nil {
		return nil, err
	}
	for depth := 0; len(walk.next) > 0; depth++ {
		if depth == maxFindDepth {
			return nil, fmt.Errorf("the search passes the limit of %d levels; narrow find.path", maxFindDepth)
		}
		if err := walk.visitLevel(ctx); err != nil {
			return nil, err
		}
	}
	if len(walk.found.Values()) == 0 && !walk.passedOver.Load() {
		// The folder lists only deleted secrets.
		return nil, fmt.Errorf("%s: %w", root.metadataPath(), providers.ErrNotFound)
	}
	return walk.found.Values(), nil
}

func (s *finder) visitLevel(ctx context.Context) error {
	level := s.next
	s.next = nil
	return search.Each(ctx, level, func(ctx context.Context, entry entry) error {
		switch {
		case !strings.HasSuffix(entry.key, "/"):
			return s.collect(ctx, entry)
		case s.store.flatFind:
			s.passedOver.Store(true)
			return nil
		}
		return s.list(ctx, entry)
	})
}

func (s *finder) list(ctx context.Context, folder entry) error {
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
		if err := s.found.Page(1, len(folder.key)+len(name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *finder) collect(ctx context.Context, secret entry) error {
	if matches, err := s.matches(ctx, secret); !matches {
		s.passedOver.Store(true)
		return err
	}
	document, err := s.store.document(ctx, secret, "")
	if err != nil {
		return err
	}
	return s.found.Add(secret.key, document)
}

func (s *finder) matches(ctx context.Context, secret entry) (bool, error) {
	if s.query.Name != nil {
		return s.query.Name.MatchString(secret.key), nil
	}
	if len(s.query.Tags) == 0 {
		return true, nil
	}
	metadata, err := s.store.metadata(ctx, secret.location)
	return search.HasTags(metadata, s.query.Tags), err
}
