package infisical

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/pkg/providers"
)

const secretsPath = "/v3/secrets/raw"

var errHidden = errors.New("the machine identity may see the secret, but not read its value")

type store struct {
	api     *api
	scope   v1.InfisicalScope
	expands bool
	account string
	// reads has the listing under the zero place.
	reads providers.Reads[place, []byte]
}

type place struct{ folder, name string }

type secret struct {
	ID, SecretKey, SecretPath string
	SecretValue               *string
	// SecretValueHidden means that the value is a placeholder.
	SecretValueHidden bool
}

func (s secret) value() ([]byte, error) {
	switch {
	case s.SecretValueHidden:
		return nil, errHidden
	case s.SecretValue == nil:
		return nil, errUnreadable
	}
	return []byte(*s.SecretValue), nil
}

func (s *store) locate(key string) (place, error) {
	folder, name := path.Split(key)
	if strings.TrimSpace(name) == "" || name == "." || slices.Contains(strings.Split(key, "/"), "..") {
		return place{}, errors.New("the key must be NAME, folder/NAME or /folder/NAME, with no .. segment")
	}
	if !path.IsAbs(folder) {
		folder = path.Join(s.scope.Folder(), folder)
	}
	return place{path.Clean(folder), name}, nil
}

func (s *store) query(folder string, imports, expand bool) url.Values {
	return url.Values{
		"workspaceSlug": {s.scope.ProjectSlug}, "environment": {s.scope.EnvironmentSlug}, "secretPath": {folder},
		"include_imports": {strconv.FormatBool(imports)}, "expandSecretReferences": {strconv.FormatBool(expand)},
	}
}

func (s *store) retrieve(ctx context.Context, at place, imports, expand bool) ([]byte, error) {
	query := s.query(at.folder, imports, expand)
	query.Set("type", "shared")
	return s.api.Do(ctx, bearer.Request{Path: secretsPath + "/" + url.PathEscape(at.name), Query: query})
}

func parseSecret(body []byte) (id string, value []byte, _ error) {
	var answer struct{ Secret secret }
	if json.Unmarshal(body, &answer) != nil {
		return "", nil, errUnreadable
	}
	value, err := answer.Secret.value()
	return answer.Secret.ID, value, err
}

func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	if err := ref.OnlyLatest(); err != nil {
		return nil, err
	}
	at, err := s.locate(ref.Key)
	if err != nil {
		return nil, err
	}
	body, err := s.reads.Do(ctx, at, func(ctx context.Context) ([]byte, error) { return s.retrieve(ctx, at, true, s.expands) })
	if isMissing(err, "Secret") {
		err = providers.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	_, value, err := parseSecret(body)
	if err != nil || ref.Property == "" {
		return value, err
	}
	// External Secrets Operator knows only the path, so that comes before a member of this very name.
	if result := gjson.GetBytes(value, ref.Property); result.Type == gjson.String {
		return []byte(result.Str), nil
	}
	value, found := providers.ExactProperty(value, ref.Property)
	if !found {
		return nil, fmt.Errorf("the secret has no property %q", ref.Property)
	}
	return value, nil
}

func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	value, err := s.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.Split(value)
}

// Check proves the project, the environment and the folder too.
func (s *store) Check(ctx context.Context) error {
	query := s.query(s.scope.Folder(), false, false)
	query.Set("viewSecretValue", "false")
	body, err := s.api.Do(ctx, bearer.Request{Path: secretsPath, Query: query})
	if err == nil {
		_, err = parseListing(body)
	}
	return err
}

func (s *store) Close(ctx context.Context) error { return s.api.close(ctx) }
