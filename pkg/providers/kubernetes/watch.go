package kubernetes

import (
	"context"
	"net/http"
	"sync"
	"time"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const (
	// Up to fewKeys Secrets are watched by name, which spares both sides the rest of the namespace.
	// Up to maxNamedWatches are where the rights allow no more, as under resourceNames.
	fewKeys, maxNamedWatches = 8, 100

	firstReconnect, longestReconnect = time.Second, 30 * time.Second
	firstDenial, longestDenial       = time.Minute, time.Hour
)

// denial is when a watch that lacks the rights is tried again.
type denial struct {
	delay time.Duration
	until time.Time
}

// Watch implements providers.Watcher.
func (s *store) Watch(ctx context.Context, interest providers.Interest, changed func(key string)) {
	seen := newObserver(&s.versions, interest, changed)
	if !interest.Search && len(interest.Keys) <= fewKeys {
		s.watchNamed(ctx, seen)
		return
	}
	for ctx.Err() == nil {
		meanwhile, cancel := context.WithDeadline(ctx, s.watchUntilDenied(ctx, "", seen))
		s.watchNamed(meanwhile, seen)
		cancel()
	}
}

func (s *store) watchNamed(ctx context.Context, seen observer) {
	var watches sync.WaitGroup
	for _, name := range seen.interest.Keys[:min(len(seen.interest.Keys), maxNamedWatches)] {
		watches.Go(func() {
			for name != "" && ctx.Err() == nil {
				providers.Pause(ctx, time.Until(s.watchUntilDenied(ctx, name, seen)))
			}
		})
	}
	<-ctx.Done()
	watches.Wait()
}

// watchUntilDenied follows the Secret of a name or, if that is empty, all. It gives the time of the next try.
func (s *store) watchUntilDenied(ctx context.Context, name string, seen observer) time.Time {
	stored, _ := s.denials.Load(name)
	last, _ := stored.(denial)
	if time.Now().Before(last.until) {
		return last.until
	}
	for delay, version := firstReconnect, ""; ; delay = min(2*delay, longestReconnect) {
		var err error
		began := time.Now()
		if version == "" {
			version, err = s.listVersions(ctx, name, seen)
		}
		if err == nil {
			version, err = s.watchFrom(ctx, name, version, seen)
		}
		if storehttp.StatusOf(err).Code == http.StatusForbidden {
			last.delay = min(max(2*last.delay, firstDenial), longestDenial)
			last.until = time.Now().Add(last.delay)
			s.denials.Store(name, last)
			return last.until
		}
		if time.Since(began) > storehttp.RequestTimeout {
			delay, last = firstReconnect, denial{}
		}
		if !providers.Pause(ctx, delay) {
			return time.Time{}
		}
	}
}
