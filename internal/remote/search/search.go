// Package search collects the result of a provider's Find, within the same limits for all providers.
package search

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"inlay.dev/inlay/internal/budget"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// These end the search of a server that never stops listing. A sync's budget cannot, since syncs share listings.
const (
	maxEntries = 100_000
	maxSize    = storehttp.MaxResponseSize
	// emptyPageCost is in entries. A filtered listing can have many empty pages.
	emptyPageCost = 10

	concurrentReads = 8
	stepsPerEntry   = 8
)

// ErrLimit means that a search has passed those limits.
var ErrLimit = fmt.Errorf("the search passes the limit of %d MiB or %d entries; narrow it", maxSize>>20, maxEntries)

// Collector is safe for concurrent use. The zero value is ready for one search.
type Collector struct {
	mutex         sync.Mutex
	values        map[string][]byte
	entries, size int
}

// Page charges one page of a listing: its entries, and the bytes that are kept of them.
func (c *Collector) Page(entries, size int) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if entries == 0 {
		entries = emptyPageCost
	}
	return c.charge(entries, size)
}

// Add keeps a match.
func (c *Collector) Add(name string, value []byte) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.values == nil {
		c.values = map[string][]byte{}
	}
	c.values[name] = value
	return c.charge(0, len(name)+len(value))
}

func (c *Collector) charge(entries, size int) error {
	if c.entries, c.size = c.entries+entries, c.size+size; c.entries > maxEntries || c.size > maxSize {
		return ErrLimit
	}
	return nil
}

// Values gives the matches so far, and is never nil. No other call may be running.
func (c *Collector) Values() map[string][]byte {
	if c.values == nil {
		return map[string][]byte{}
	}
	return c.values
}

// Read adds the named secrets, for a service that gives one for each request.
func (c *Collector) Read(ctx context.Context, names []string, read func(ctx context.Context, name string) ([]byte, error)) error {
	return Each(ctx, names, func(ctx context.Context, name string) error {
		value, err := read(ctx, name)
		if err != nil {
			return err
		}
		return c.Add(name, value)
	})
}

// Values is Read for a search that lists first.
func Values(ctx context.Context, names []string, read func(ctx context.Context, name string) ([]byte, error)) (map[string][]byte, error) {
	var found Collector
	if err := found.Read(ctx, names, read); err != nil {
		return nil, err
	}
	return found.Values(), nil
}

// Each visits several entries of a listing at a time, and stops at a failure: a partial result would remove keys from a target.
// It passes over an entry that the service says is missing, which was deleted since the listing or has no value yet.
func Each[Entry any](ctx context.Context, entries []Entry, visit func(context.Context, Entry) error) error {
	if err := budget.From(ctx).Spend(budget.Cost{Steps: stepsPerEntry * float64(len(entries))}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(storehttp.AsSearch(ctx))
	group.SetLimit(concurrentReads)
	for _, entry := range entries {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := visit(ctx, entry); !errors.Is(err, providers.ErrNotFound) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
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
