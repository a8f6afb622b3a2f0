package infisical

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/pkg/providers"
)

// Find gives secrets by their bare names. Of two in different folders, the one that is listed last wins.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if len(query.Tags) > 0 {
		return nil, errors.New("an infisical store does not find by tags; use find.name or find.path")
	}
	body, err := s.reads.Do(ctx, place{}, func(ctx context.Context) ([]byte, error) {
		parameters := s.query(s.scope.Folder(), true, s.expands)
		parameters.Set("recursive", strconv.FormatBool(s.scope.Recursive))
		return s.api.Do(ctx, bearer.Request{Path: secretsPath, Query: parameters})
	})
	if err != nil {
		return nil, err
	}
	listed, err := parseListing(body)
	if err != nil {
		return nil, err
	}
	var found search.Collector
	isEmptyPath := query.Path != ""
	for _, candidate := range listed {
		if !strings.HasPrefix(candidate.SecretPath, query.Path) {
			continue
		}
		if isEmptyPath = false; !query.MatchesName(candidate.SecretKey) {
			continue
		}
		value, err := candidate.value()
		if err == nil {
			err = found.Add(candidate.SecretKey, value)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", candidate.SecretKey, err)
		}
	}
	if isEmptyPath {
		// A listing leaves out what the identity may not see, so this is not providers.ErrNotFound.
		return nil, fmt.Errorf("path %q: the store lists no secret there; check secretsPath and recursive", query.Path)
	}
	return found.Values(), nil
}

// parseListing gives the folder's own secrets, and then the first import of each other name.
func parseListing(body []byte) ([]secret, error) {
	var answer struct {
		Secrets []secret
		Imports []struct{ Secrets []secret }
	}
	if json.Unmarshal(body, &answer) != nil || answer.Secrets == nil {
		return nil, errUnreadable
	}
	listed, taken := answer.Secrets, map[string]bool{}
	for _, own := range listed {
		taken[own.SecretKey] = true
	}
	for _, folder := range answer.Imports {
		for _, imported := range folder.Secrets {
			if !taken[imported.SecretKey] {
				listed, taken[imported.SecretKey] = append(listed, imported), true
			}
		}
	}
	return listed, nil
}
