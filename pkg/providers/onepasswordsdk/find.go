package onepasswordsdk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/1password/onepassword-sdk-go"

	"inlay.dev/inlay/internal/remote/search"
	"inlay.dev/inlay/pkg/providers"
)

// Find gives the fields and attached files whose name matches, or such variables.
func (s *store) Find(ctx context.Context, query providers.Query) (map[string][]byte, error) {
	if s.environment != "" && (query.Path != "" || len(query.Tags) > 0) {
		return nil, errors.New("an Environment's variables have no tags or paths; use find.name")
	}
	now, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	found := &collection{wanted: query.MatchesName}
	if err := found.addVariables(now.variables); err != nil {
		return nil, err
	}
	entries := now.entries
	if s.environment == "" && (query.Path != "" || query.EmptyPath) {
		if entries = filter(entries, func(e *entry) bool { return e.Title == query.Path }); len(entries) == 0 {
			return nil, fmt.Errorf("path %q: %w", query.Path, errNoItem)
		}
	}
	for _, candidate := range filter(entries, func(e *entry) bool { return e.hasTags(query.Tags) }) {
		if err := s.addItem(ctx, found, candidate); err != nil {
			return nil, fmt.Errorf("item %q: %w", candidate.Title, err)
		}
	}
	return found.Values(), nil
}

// hasTags ignores their values, which 1Password does not have.
func (e *entry) hasTags(tags map[string]string) bool {
	for tag := range tags {
		if !slices.Contains(e.Tags, tag) {
			return false
		}
	}
	return true
}

func (s *store) addItem(ctx context.Context, found *collection, of *entry) error {
	item, err := s.item(ctx, of)
	if err != nil {
		return err
	}
	if err := found.addFields(item); err != nil {
		return err
	}
	return s.addFiles(ctx, found, of, attachments(item))
}

func (s *store) addFiles(ctx context.Context, found *collection, of *entry, files []onepassword.FileAttributes) error {
	for _, file := range filter(files, func(file onepassword.FileAttributes) bool { return found.wanted(file.Name) }) {
		content, err := s.file(ctx, of, file)
		if err != nil {
			return fmt.Errorf("file %q: %w", file.Name, err)
		}
		if err := found.add(file.Name, content); err != nil {
			return err
		}
	}
	return nil
}

// collection holds the wanted values, each name once.
type collection struct {
	search.Collector
	wanted func(name string) bool
}

func (c *collection) add(name string, value []byte) error {
	if !c.wanted(name) {
		return nil
	}
	if _, twice := c.Values()[name]; twice {
		return fmt.Errorf("several fields or files have the name %q; rename all but one, or narrow the request", name)
	}
	return c.Add(name, value)
}

func (c *collection) addFields(item *onepassword.Item) error {
	for _, field := range item.Fields {
		if err := c.add(field.Title, []byte(field.Value)); err != nil {
			return err
		}
	}
	return nil
}

func (c *collection) addVariables(variables []onepassword.EnvironmentVariable) error {
	for _, variable := range variables {
		if err := c.add(variable.Name, []byte(variable.Value)); err != nil {
			return err
		}
	}
	return nil
}
