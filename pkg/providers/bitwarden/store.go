package bitwarden

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/pkg/providers"
)

// batchSize keeps an answer under the size limit. The SDK server logs in for each request, so they should be few.
const batchSize = 100

type store struct {
	api                   api
	organization, project string
	reads                 providers.Reads[call, []byte]
}

func (s *store) shared(ctx context.Context, request call) ([]byte, error) {
	return s.reads.Do(ctx, request, func(ctx context.Context) ([]byte, error) { return s.api.send(ctx, request) })
}

// Get ignores the property, as External Secrets Operator does. A missing secret is never providers.ErrNotFound,
// because Bitwarden says the same of one that the machine account may not read.
func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	if err := ref.OnlyLatest(); err != nil {
		return nil, err
	}
	if uuid.MatchString(ref.Key) {
		found, err := sender(s.shared).get(ctx, ref.Key)
		return []byte(found.Value), err
	}
	found, err := s.named(ctx, s.shared, ref.Key)
	if err == nil && found.ID == "" {
		err = fmt.Errorf("the machine account sees no such secret in the project %s", s.project)
	}
	return []byte(found.Value), err
}

// named gives the project's secret with that name or ID, or the zero value. A list does not tell a secret's project.
func (s *store) named(ctx context.Context, send sender, name string) (found secret, _ error) {
	listed, err := send.list(ctx, s.organization)
	if err != nil {
		return secret{}, err
	}
	for _, candidate := range listed {
		if candidate.Key != name && candidate.ID != name {
			continue
		}
		switch whole, err := send.get(ctx, candidate.ID); {
		case err != nil:
			return secret{}, err
		case whole.ProjectID == s.project && found.ID != "":
			return secret{}, errors.New("several secrets in the project have this name; rename the others, or use the secret's ID")
		case whole.ProjectID == s.project:
			found = whole
		}
	}
	return found, nil
}

func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	value, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return split(value)
}

// Find gives secrets of any project, by their IDs, as External Secrets Operator does.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if len(query.Tags) > 0 || query.Path != "" {
		return nil, errors.New("secrets in Bitwarden have no tags or paths; use find.name")
	}
	listed, err := sender(s.shared).list(ctx, s.organization)
	if err != nil {
		return nil, err
	}
	var found search.Collector
	if err := found.Page(len(listed), 0); err != nil {
		return nil, err
	}
	var ids []string
	for _, candidate := range listed {
		if query.MatchesName(candidate.Key) {
			ids = append(ids, candidate.ID)
		}
	}
	for batch := range slices.Chunk(ids, batchSize) {
		secrets, err := sender(s.shared).many(ctx, newCall(http.MethodGet, "/secrets-by-ids", map[string][]string{"ids": batch}))
		if err != nil {
			return nil, err
		}
		if len(secrets) != len(batch) {
			return nil, errors.New("some of the listed secrets could not be read")
		}
		for _, whole := range secrets {
			if err := found.Add(whole.ID, []byte(whole.Value)); err != nil {
				return nil, err
			}
		}
	}
	return found.Values(), nil
}

func (s *store) Check(ctx context.Context) error {
	_, err := sender(s.api.send).list(ctx, s.organization)
	return err
}

func (s *store) Close(context.Context) error {
	s.api.client.CloseIdleConnections()
	return nil
}
