// Package gather reads the matches of a search from a service that gives one secret for each request.
package gather

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"inlay.dev/inlay/pkg/providers"
)

const concurrentReads = 8

// Values reads all the named secrets, or fails: a partial result would remove keys from a target.
// It leaves out one that the service says is missing, which was deleted since the listing or has no value yet.
func Values(ctx context.Context, names []string, read func(ctx context.Context, name string) ([]byte, error)) (map[string][]byte, error) {
	var mutex sync.Mutex
	values, size := map[string][]byte{}, 0

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for _, name := range names {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			value, err := read(ctx, name)
			if errors.Is(err, providers.ErrNotFound) {
				return nil
			} else if err != nil {
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			values[name] = value
			if size += len(value); size > providers.MaxResponseSize {
				return fmt.Errorf("the matching secrets are larger than the limit of %d MiB", providers.MaxResponseSize>>20)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return values, nil
}

// HasTags reports whether a secret has every wanted tag, with the wanted value.
func HasTags(tags, wanted map[string]string) bool {
	for name, want := range wanted {
		if value, found := tags[name]; !found || value != want {
			return false
		}
	}
	return true
}
