// Package fake serves values that are written in the store itself, for tests and demonstrations.
package fake

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"inlay.dev/inlay/pkg/providers"
)

// Provider is the store under spec.provider.fake.
var Provider = providers.Provider{Name: "fake", Open: open, Writes: true}

// pushed holds what PushSecrets have written, by store and key, until the process ends. It outlasts a change to a store.
var pushed sync.Map

// The values of validationResult.
const (
	resultReady = iota
	resultUnknown
	resultError
)

type secretID struct{ key, version string }

type client struct {
	store   string
	secrets map[secretID]string
	// newest holds the greatest version of each key.
	newest map[string]string
	health error
}

func open(_ context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.Fake
	store := &client{store: config.Store.String(), secrets: map[secretID]string{}, newest: map[string]string{}}
	for _, secret := range settings.Data {
		store.secrets[secretID{secret.Key, secret.Version}] = secret.Value
		store.newest[secret.Key] = max(store.newest[secret.Key], secret.Version)
	}
	switch settings.ValidationResult {
	case resultReady:
	case resultUnknown:
		store.health = providers.ErrCannotCheck
	case resultError:
		store.health = errors.New("spec.provider.fake.validationResult asks for a failed check")
	default:
		return nil, errors.New("spec.provider.fake.validationResult: must be 0, 1 or 2")
	}
	return store, nil
}

func (c *client) Get(_ context.Context, ref providers.Ref) ([]byte, error) {
	secret, found := c.secrets[secretID{ref.Key, ref.Version}]
	if !found && ref.Version == "" {
		secret, found = c.pushed(ref.Key)
	}
	if !found {
		if _, hasKey := c.newest[ref.Key]; hasKey {
			return nil, fmt.Errorf("version %q: %w", ref.Version, providers.ErrNotFound)
		}
		return nil, providers.ErrNotFound
	}
	if ref.Property == "" {
		return []byte(secret), nil
	}
	value, found := providers.Property([]byte(secret), ref.Property)
	if !found {
		return nil, fmt.Errorf("property %q: %w", ref.Property, providers.ErrNotFound)
	}
	return value, nil
}

func (c *client) pushed(key string) (string, bool) {
	value, _ := pushed.Load(c.pushedKey(key))
	text, found := value.(string)
	return text, found
}

func (c *client) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	value, err := c.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	return providers.Split(value)
}

func (c *client) Find(_ context.Context, query providers.Query) (map[string][]byte, error) {
	if query.Name == nil {
		return nil, errors.New("the fake provider finds secrets by name only")
	}
	found := map[string][]byte{}
	for name, value := range pushed.Range {
		if key, isOurs := strings.CutPrefix(name.(string), c.pushedKey("")); isOurs && query.Name.MatchString(key) {
			found[key] = []byte(value.(string))
		}
	}
	for key, version := range c.newest {
		if query.Name.MatchString(key) {
			found[key] = []byte(c.secrets[secretID{key, version}])
		}
	}
	return found, nil
}

func (c *client) Check(context.Context) error { return c.health }

func (c *client) Close(context.Context) error { return nil }
