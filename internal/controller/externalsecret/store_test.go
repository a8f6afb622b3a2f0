package externalsecret_test

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/sops"
)

// memoryStore stands behind every fake store of a test. Unlike a real fake store, it changes unseen by the cluster, and counts reads.
type memoryStore struct {
	mutex   sync.Mutex
	secrets map[string]string
	// failure is that of reads and checks, and readFailure that of reads alone.
	failure, readFailure error
	reads                map[string]int
	// versions holds all that each key has had, from version 1 on.
	versions map[string][]string
	// order lists the keys as they were asked for. A read of a key that starts with hanging waits until gate is closed.
	order []string
	gate  chan struct{}
	// shared, if set, shares reads as a real provider does.
	shared *providers.Reads[string, []byte]
	// watch, if set, makes fake stores ones that tell of changes.
	watch func(context.Context, providers.Interest, func(string))
	// onRead, if set, sees the context of each read.
	onRead func(ctx context.Context, key string)
}

const hanging = "hanging"

// hang makes reads hang until the function that it gives is called.
func (s *memoryStore) hang() (release func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	gate := make(chan struct{})
	s.gate = gate
	return func() { close(gate) }
}

// readOrder lists the reads of the keys that start with prefix.
func (s *memoryStore) readOrder(prefix string) []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(s.order), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// providers has the store stand behind Vault stores too, which unlike fake ones can point elsewhere.
func (s *memoryStore) providers() []providers.Provider {
	open := func(context.Context, providers.Config) (providers.Client, error) { return s, nil }
	return []providers.Provider{{Name: "fake", Open: open, Watches: s.watch != nil}, {Name: "vault", Open: open}, sops.Provider}
}

func (s *memoryStore) Watch(ctx context.Context, interest providers.Interest, changed func(string)) {
	s.watch(ctx, interest, changed)
}

func (s *memoryStore) set(key, value string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.secrets = maps.Collect(maps.All(s.secrets))
	s.secrets[key] = value
	s.versions = maps.Collect(maps.All(s.versions))
	s.versions[key] = append(slices.Clone(s.versions[key]), value)
}

// destroy forgets a key's versions, so that its next is the first again.
func (s *memoryStore) destroy(key string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.secrets, key)
	delete(s.versions, key)
}

// versioned serves an earlier version, or gives the current content its number.
func (s *memoryStore) versioned(ctx context.Context, key string, current func() ([]byte, error)) ([]byte, error) {
	return providers.ReadVersioned(ctx, key, "", func(version string) (found providers.Versioned, err error) {
		if version == "" {
			found.Content, err = current()
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		for i, value := range s.versions[key] {
			if number := strconv.Itoa(i + 1); number == version || version == "" && err == nil && value == string(found.Content) {
				found = providers.Versioned{Content: []byte(value), Version: number}
			}
		}
		if version != "" && found.Version == "" {
			err = providers.ErrNotFound
		}
		return found, err
	})
}

func (s *memoryStore) remove(key string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.secrets, key)
}

func (s *memoryStore) fail(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.failure = err
}

func (s *memoryStore) failReads(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.readFailure = err
}

func (s *memoryStore) readsOf(key string) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.reads[key]
}

func (s *memoryStore) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	if s.onRead != nil {
		s.onRead(ctx, ref.Key)
	}
	if ref.Metadata {
		return s.read(ctx, ref)
	}
	return s.versioned(ctx, ref.Key, func() ([]byte, error) {
		if s.shared == nil {
			return s.read(ctx, ref)
		}
		return s.shared.Do(ctx, ref.Key, func(ctx context.Context) ([]byte, error) { return s.read(ctx, ref) })
	})
}

func (s *memoryStore) read(ctx context.Context, ref providers.Ref) ([]byte, error) {
	s.mutex.Lock()
	s.order = append(s.order, ref.Key)
	gate := s.gate
	s.mutex.Unlock()
	if gate != nil && strings.HasPrefix(ref.Key, hanging) {
		select {
		case <-gate:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reads = maps.Collect(maps.All(s.reads))
	s.reads[ref.Key]++
	if err := cmp.Or(s.failure, s.readFailure); err != nil {
		return nil, err
	}
	value, found := s.secrets[ref.Key]
	if !found {
		return nil, providers.ErrNotFound
	}
	return []byte(value), nil
}

func (s *memoryStore) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	document, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.Split(document)
}

func (s *memoryStore) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	s.mutex.Lock()
	secrets := maps.Clone(s.secrets)
	s.mutex.Unlock()
	found := map[string][]byte{}
	for key, value := range secrets {
		name, inFolder := strings.CutPrefix(key, query.Path+"/")
		if !inFolder {
			continue
		}
		if content, err := s.versioned(ctx, key, func() ([]byte, error) { return []byte(value), nil }); err == nil {
			found[name] = content
		} else if !errors.Is(err, providers.ErrNotFound) {
			return nil, err
		}
	}
	if len(found) == 0 {
		return nil, providers.ErrNotFound
	}
	return found, nil
}

func (s *memoryStore) Check(context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.failure
}

func (s *memoryStore) Close(context.Context) error { return nil }
