package externalsecret_test

import (
	"context"
	"maps"
	"sync"

	"inlay.dev/inlay/pkg/providers"
)

// memoryStore stands behind every fake store of a test. Unlike a real fake store, it changes unseen by the cluster, and counts reads.
type memoryStore struct {
	mutex   sync.Mutex
	secrets map[string]string
	failure error
	reads   map[string]int
}

func (s *memoryStore) provider() providers.Provider {
	return providers.Provider{Name: "fake", Open: func(context.Context, providers.Config) (providers.Client, error) { return s, nil }}
}

func (s *memoryStore) set(key, value string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.secrets = maps.Collect(maps.All(s.secrets))
	s.secrets[key] = value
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

func (s *memoryStore) readsOf(key string) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.reads[key]
}

func (s *memoryStore) Get(_ context.Context, ref providers.Ref) ([]byte, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reads = maps.Collect(maps.All(s.reads))
	s.reads[ref.Key]++
	if s.failure != nil {
		return nil, s.failure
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

func (s *memoryStore) Find(context.Context, providers.Query) (map[string][]byte, error) {
	return nil, nil
}

func (s *memoryStore) Check(context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.failure
}

func (s *memoryStore) Close(context.Context) error { return nil }
