package doppler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const fileKey = "DOPPLER_SECRETS_FILE"

type store struct {
	api      *api
	settings *v1.DopplerProvider
	account  string
	reads    providers.Reads[download, []byte]
}

// download is what one request asks for. The zero value is the whole config, as it is.
type download struct{ name, transformer, format string }

// Get ignores the property, as External Secrets Operator does.
func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	if err := ref.OnlyLatest(); err != nil {
		return nil, err
	}
	// One request then serves all keys. Where one secret, such as a restricted one, fails that request, the others can still be read alone.
	values, err := s.values(ctx, download{})
	if code := storehttp.StatusOf(err).Code; code == http.StatusBadRequest || code == http.StatusForbidden {
		values, err = s.values(ctx, download{name: ref.Key})
	}
	if err != nil {
		return nil, err
	}
	value, found := values[ref.Key]
	if !found {
		return nil, errors.New("the config has no such secret")
	}
	return []byte(value), nil
}

func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	value, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.Split(value)
}

func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if len(query.Tags) > 0 {
		return nil, errors.New("secrets in Doppler have no tags; remove find.tags")
	}
	values, err := s.values(ctx, download{transformer: s.settings.NameTransformer, format: s.settings.Format})
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return !strings.HasPrefix(name, query.Path) })
	if query.Path != "" && len(values) == 0 {
		return nil, fmt.Errorf("path %q: no secret's name starts with it", query.Path)
	}
	var found search.Collector
	for name, value := range values {
		if !query.MatchesName(name) {
			continue
		}
		if err := found.Add(name, []byte(value)); err != nil {
			return nil, err
		}
	}
	return found.Values(), nil
}

func (s *store) values(ctx context.Context, what download) (map[string]string, error) {
	body, err := s.reads.Do(ctx, what, func(ctx context.Context) ([]byte, error) {
		query := s.query(map[string]string{"secrets": what.name, "name_transformer": what.transformer, "format": what.format})
		ask := bearer.Request{Path: secretsPath + "/download", Query: query}
		if what.format != "" && what.format != "json" {
			ask.Accept = "text/plain"
		}
		return s.api.Do(ctx, ask)
	})
	if err != nil {
		return nil, err
	}
	if what.format != "" {
		return map[string]string{fileKey: string(body)}, nil
	}
	var values map[string]string
	if json.Unmarshal(body, &values) != nil || values == nil {
		return nil, errUnreadable
	}
	return values, nil
}

// query names the store's config, and leaves out what is empty.
func (s *store) query(parameters map[string]string) url.Values {
	query := url.Values{"project": {s.settings.Project}, "config": {s.settings.Config}}
	for name, value := range parameters {
		query.Set(name, value)
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return query
}

// Check asks for names, which proves the project and the config too, and reads no value.
func (s *store) Check(ctx context.Context) error {
	_, err := s.api.Do(ctx, bearer.Request{Path: secretsPath + "/names", Query: s.query(nil)})
	return err
}

func (s *store) Close(context.Context) error {
	s.api.Client.CloseIdleConnections()
	return nil
}
