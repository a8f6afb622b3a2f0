package onepassword

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const (
	checkInterval = 3 * time.Second
	// After failures the interval doubles: up to the first while the server is down, and up to the second while it refuses.
	longestInOutage, longestWhenRefused = 30 * time.Second, 10 * time.Minute
)

// Watch implements providers.Watcher. A vault's content version moves with any of its items, and does not say which.
func (s *store) Watch(ctx context.Context, _ providers.Interest, changed func(key string)) {
	// ids has the ID of each vault whose last check worked.
	ids := map[string]string{}
	for delay := s.checkInterval; ; {
		var failure error
		for _, name := range s.vaults {
			if err := s.checkVault(ctx, ids, name, changed); err != nil {
				// The name may now be another vault's.
				delete(ids, name)
				failure = err
			}
		}
		switch code := storehttp.StatusOf(failure).Code; {
		case failure == nil:
			delay = s.checkInterval
		case errors.Is(failure, errUnreadable), code >= http.StatusBadRequest && code < http.StatusInternalServerError:
			delay = min(2*delay, longestWhenRefused)
		default:
			delay = min(2*delay, longestInOutage)
		}
		if !providers.Pause(ctx, delay) {
			return
		}
	}
}

func (s *store) checkVault(ctx context.Context, ids map[string]string, name string, changed func(string)) error {
	if ids[name] == "" {
		visible, err := s.visibleVaults(ctx)
		if err != nil {
			return err
		}
		if ids[name], err = resolve(visible, name); err != nil {
			return err
		}
	}
	found, err := getJSON[vault](ctx, s.api, "/v1/vaults/"+url.PathEscape(ids[name]))
	if err != nil {
		return err
	}
	if found.ID != ids[name] || found.ContentVersion == nil {
		return errUnreadable
	}
	if before, known := s.versions.Swap(name, found.version()); known && before != found.version() {
		changed("")
	}
	return nil
}

type vaultVersion struct {
	id      string
	content int64
}

func (v vault) version() vaultVersion { return vaultVersion{v.ID, *v.ContentVersion} }

// noteVersions covers the time from a store's first read to its first check.
func (s *store) noteVersions(visible []vault) {
	for _, name := range s.vaults {
		id, err := resolve(visible, name)
		for _, found := range visible {
			if err == nil && found.ID == id && found.ContentVersion != nil {
				s.versions.LoadOrStore(name, found.version())
			}
		}
	}
}
