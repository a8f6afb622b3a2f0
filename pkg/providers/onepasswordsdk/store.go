package onepasswordsdk

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/1password/onepassword-sdk-go"
	"golang.org/x/sync/semaphore"

	"inlay.dev/inlay/pkg/providers"
)

// checkLifetime is how long a look that worked answers health checks.
const checkLifetime = time.Hour

type store struct {
	vault, environment, account string
	ttl                         time.Duration
	pins                        providers.Reads[time.Time, *snapshot]

	// turn guards the rest, and lets a waiter give up.
	turn    *semaphore.Weighted
	session session
	latest  *snapshot
	// outdated means that a write or a failure has come since the latest look.
	outdated bool
}

func (s *store) Get(ctx context.Context, ref providers.Ref) ([]byte, error) {
	if err := ref.OnlyLatest(); err != nil {
		return nil, err
	}
	now, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	if s.environment == "" {
		return s.resolve(ctx, now, ref)
	}
	for _, variable := range now.variables {
		if variable.Name == ref.Key {
			return []byte(variable.Value), nil
		}
	}
	return nil, errors.New("the Environment has no such variable")
}

func (s *store) Extract(ctx context.Context, ref providers.Ref) (map[string][]byte, error) {
	if err := ref.OnlyLatest(); err != nil {
		return nil, err
	}
	now, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	name := ref.Property
	found := &collection{wanted: func(other string) bool { return name == "" || other == name }}
	if s.environment != "" {
		err = found.addVariables(now.variables)
	} else {
		var forcesField, forcesFile bool
		if name, forcesField = strings.CutPrefix(name, "field/"); !forcesField {
			name, forcesFile = strings.CutPrefix(name, "file/")
		}
		err = s.extractItem(ctx, found, now, ref.Key, forcesField, forcesFile)
	}
	if err != nil {
		return nil, err
	}
	if name != "" && len(found.Values()) == 0 {
		return nil, fmt.Errorf("the secret has no property %q", ref.Property)
	}
	return found.Values(), nil
}

func (s *store) extractItem(ctx context.Context, found *collection, now *snapshot, key string, forcesField, forcesFile bool) error {
	named, err := now.named(key)
	if err != nil {
		return err
	}
	item, err := s.item(ctx, named)
	if err != nil {
		return err
	}
	if forcesFile || !forcesField && item.Category == onepassword.ItemCategoryDocument {
		return s.addFiles(ctx, found, named, allFiles(item))
	}
	return found.addFields(item)
}

// Check leaves a store alone that nothing reads, which then costs no request and does not start the SDK.
func (s *store) Check(ctx context.Context) error {
	isUsed, err := inTurn(ctx, s, func() (bool, error) { return s.latest != nil || s.outdated, nil })
	if err != nil {
		return err
	}
	if !isUsed {
		return providers.ErrCannotCheck
	}
	_, err = s.lookedAfter(ctx, time.Now().Add(-max(checkLifetime, s.ttl)))
	return err
}

// Close has nothing to do: the SDK ends a client's session when that is collected.
func (s *store) Close(context.Context) error { return nil }
