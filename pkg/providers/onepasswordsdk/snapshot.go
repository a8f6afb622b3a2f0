package onepasswordsdk

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/1password/onepassword-sdk-go"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const (
	// A periodic refresh may rely on a look that is older by a twelfth of its interval, and five minutes at most. That is 288 looks a day.
	toleranceDivisor, longestTolerance = 12, 5 * time.Minute
	// listLifetime bounds the harm of a change that the content version does not show.
	listLifetime = time.Hour
	// settlingTime covers two edits that get the same time, and clocks that differ.
	settlingTime = time.Minute
)

// snapshot is what one look showed. It does not change, but its entries fill as they are used.
type snapshot struct {
	// looked and listed are when those requests began.
	looked, listed time.Time
	vault          onepassword.VaultOverview
	entries        []*entry
	variables      []onepassword.EnvironmentVariable
}

// entry is one version of an item. The store's turn guards all but the overview.
type entry struct {
	onepassword.ItemOverview
	item *onepassword.Item
	// fetched is when anything of it was first read.
	fetched time.Time
	// parts are files, and references that the SDK has resolved.
	parts map[string]part
}

type part struct {
	value []byte
	err   error
}

// current gives a snapshot that is fresh enough for the sync, and the same one each time.
func (s *store) current(ctx context.Context) (*snapshot, error) {
	after := providers.FreshAfter(ctx, func(interval time.Duration) time.Duration {
		return max(s.ttl, min(interval/toleranceDivisor, longestTolerance))
	})
	// The time is in the key so that a forced sync never joins a periodic one.
	return s.pins.Do(ctx, after, func(ctx context.Context) (*snapshot, error) { return s.lookedAfter(ctx, after) })
}

func (s *store) lookedAfter(ctx context.Context, after time.Time) (*snapshot, error) {
	return inTurn(ctx, s, func() (*snapshot, error) {
		if s.latest != nil && !s.outdated && s.latest.looked.After(after) {
			return s.latest, nil
		}
		next := &snapshot{looked: time.Now()}
		look := s.lookAtVault
		if s.environment != "" {
			look = s.lookAtEnvironment
		}
		if err := look(ctx, next); err != nil {
			s.outdated = true
			return nil, s.session.fail(ctx, err)
		}
		s.latest, s.outdated = next, false
		return next, nil
	})
}

func (s *store) lookAtEnvironment(ctx context.Context, next *snapshot) error {
	answer, err := ask(ctx, &s.session, func(ctx context.Context, sdk *onepassword.Client) (onepassword.GetVariablesResponse, error) {
		return sdk.Environments().GetVariables(ctx, s.environment)
	})
	next.variables = answer.Variables
	return err
}

func (s *store) lookAtVault(ctx context.Context, next *snapshot) (err error) {
	if next.vault, err = s.overview(ctx); err != nil {
		return err
	}
	kept := map[string]*entry{}
	if last := s.latest; last != nil && last.vault.ID == next.vault.ID {
		if !s.outdated && last.vault.ContentVersion == next.vault.ContentVersion && time.Since(last.listed) < listLifetime {
			next.listed, next.entries = last.listed, last.entries
			return nil
		}
		for _, known := range last.entries {
			kept[known.ID] = known
		}
	}
	next.listed = time.Now()
	vaultID := next.vault.ID
	listed, err := ask(ctx, &s.session, func(ctx context.Context, sdk *onepassword.Client) ([]onepassword.ItemOverview, error) {
		return sdk.Items().List(ctx, vaultID)
	})
	for _, overview := range listed {
		known := kept[overview.ID]
		if known == nil || !known.isStill(overview) {
			known = &entry{ItemOverview: overview, parts: map[string]part{}}
		}
		next.entries = append(next.entries, known)
	}
	return err
}

// isStill reports whether what was read of an item is its latest version. A list gives no version, only a time in seconds.
func (e *entry) isStill(now onepassword.ItemOverview) bool {
	return e.UpdatedAt.Equal(now.UpdatedAt) && e.Title == now.Title && !now.UpdatedAt.IsZero() && e.fetched.Sub(now.UpdatedAt) > settlingTime
}

// overview lists the vaults only while it does not know which is the store's.
func (s *store) overview(ctx context.Context) (onepassword.VaultOverview, error) {
	isOurs := func(vault onepassword.VaultOverview) bool { return vault.ID == s.vault || vault.Title == s.vault }
	if last := s.latest; last != nil && !s.outdated {
		vault, err := ask(ctx, &s.session, func(ctx context.Context, sdk *onepassword.Client) (onepassword.VaultOverview, error) {
			return sdk.Vaults().GetOverview(ctx, last.vault.ID)
		})
		if err == nil && isOurs(vault) || err != nil && storehttp.StatusOf(err).Code != http.StatusNotFound {
			return vault, err
		}
	}
	visible, err := ask(ctx, &s.session, func(ctx context.Context, sdk *onepassword.Client) ([]onepassword.VaultOverview, error) {
		return sdk.Vaults().List(ctx)
	})
	switch matches := filter(visible, isOurs); {
	case err != nil:
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) == 0:
		err = fmt.Errorf("%s.vault: the service account can read no vault %q", settingsPath, s.vault)
	default:
		err = fmt.Errorf("%s.vault: %d vaults have the title %q; use the vault's ID", settingsPath, len(matches), s.vault)
	}
	return onepassword.VaultOverview{}, err
}

func filter[T any](all []T, wanted func(T) bool) (matches []T) {
	for _, candidate := range all {
		if wanted(candidate) {
			matches = append(matches, candidate)
		}
	}
	return matches
}
