package onepassword

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

var itemID = regexp.MustCompile(`^[\da-z]{26}$`)

// locate reads the item that a reference names. A missing one is never providers.ErrNotFound:
// Connect answers from its own copy of the account, which can be behind.
func (s *store) locate(ctx context.Context, ref providers.Ref) (item, error) {
	switch {
	case ref.Version != "":
		return item{}, errors.New("1Password Connect serves only the latest version of an item; remove version")
	case ref.Metadata:
		return item{}, errors.New("a 1Password store has no metadata to fetch; remove metadataPolicy")
	case ref.Key == "":
		return item{}, errors.New("the key must be an item's title or ID")
	}
	visible, err := s.visibleVaults(ctx)
	if err != nil {
		return item{}, err
	}
	for rank, name := range s.vaults {
		// A vault that cannot be read is never passed over, since the next may hold another value under the same title.
		vaultID, err := resolve(visible, name)
		if err != nil {
			return item{}, err
		}
		found, exists, err := s.lookIn(ctx, vaultID, ref.Key, rank == 0 && itemID.MatchString(ref.Key))
		if err != nil {
			return item{}, fmt.Errorf("vault %q: %w", name, err)
		}
		if exists {
			return found, nil
		}
	}
	return item{}, fmt.Errorf("no such item in the vaults %q", s.vaults)
}

func (s *store) lookIn(ctx context.Context, vaultID, key string, mayBeID bool) (found item, exists bool, err error) {
	if mayBeID {
		// A title can look like an ID.
		if found, err = s.api.item(ctx, vaultID, key); storehttp.StatusOf(err).Code != http.StatusNotFound {
			return found, true, err
		}
	}
	titled, err := s.api.itemsTitled(ctx, vaultID, key)
	if err != nil || len(titled) == 0 {
		return item{}, false, err
	}
	if len(titled) > 1 {
		return item{}, false, fmt.Errorf("%d items have this title; rename the others, or use the item's ID", len(titled))
	}
	found, err = s.api.item(ctx, vaultID, titled[0].ID)
	return found, true, err
}

func (s *store) visibleVaults(ctx context.Context) ([]vault, error) {
	visible, err := s.api.vaults(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the vaults: %w", err)
	}
	s.noteVersions(visible)
	return visible, nil
}

// resolve gives the ID of the vault with that ID or name, or else with that name in another case.
func resolve(visible []vault, name string) (string, error) {
	var exact, folded []string
	for _, candidate := range visible {
		switch {
		case candidate.ID == name:
			return candidate.ID, nil
		case candidate.Name == name:
			exact = append(exact, candidate.ID)
		case strings.EqualFold(candidate.Name, name):
			folded = append(folded, candidate.ID)
		}
	}
	matches := exact
	if len(matches) == 0 {
		matches = folded
	}
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("%s.vaults: the token can read no vault %q", settingsPath, name)
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%s.vaults: %d vaults are named %q; use the vault's ID", settingsPath, len(matches), name)
}
