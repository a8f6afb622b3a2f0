// Package onepassword reads and writes items on a 1Password Connect server.
//
// It speaks Connect's REST API itself: the Go SDK takes neither a context nor an HTTP client, so it cannot be given limits.
package onepassword

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `onepassword` provider.
var Provider = providers.Provider{Name: "onepassword", Open: open, Writes: true, Watches: true}

const settingsPath = "spec.provider.onepassword"

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.OnePassword
	address := strings.TrimRight(strings.TrimSpace(settings.ConnectHost), "/")
	// The address may hold a password, so the error does not quote it.
	server, err := url.Parse(address)
	if err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" || strings.ContainsAny(address, "?#") {
		return nil, fmt.Errorf("%s.connectHost: must be a URL such as http://onepassword-connect:8080", settingsPath)
	}
	vaults, err := byRank(settings.Vaults)
	if err != nil {
		return nil, fmt.Errorf("%s.vaults: %w", settingsPath, err)
	}
	options := config.HTTPOptions()
	options.Temporary = isTemporaryDenial
	client, err := storehttp.New(options)
	if err != nil {
		return nil, err
	}
	token, err := providers.SecretValue(ctx, config.Credentials, settings.Auth.SecretRef.ConnectTokenSecretRef)
	token = strings.TrimSpace(plaintext.Decode(token))
	if err == nil && (token == "" || !httpguts.ValidHeaderFieldValue(token)) {
		err = errors.New("the token is empty, or is not one line of text")
	}
	if err != nil {
		return nil, fmt.Errorf("%s.auth.secretRef.connectTokenSecretRef: %w", settingsPath, err)
	}
	return &store{server: server.Host + server.Path, vaults: vaults, versions: &sync.Map{}, checkInterval: checkInterval, api: &api{address: address, token: token, client: client}}, nil
}

func byRank(ranks map[string]int) ([]string, error) {
	if len(ranks) == 0 {
		return nil, errors.New("name at least one vault")
	}
	names := slices.SortedFunc(maps.Keys(ranks), func(a, b string) int { return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(a, b)) })
	for i, name := range names[1:] {
		if ranks[name] == ranks[names[i]] {
			return nil, fmt.Errorf("%q and %q have the same rank", names[i], name)
		}
	}
	return names, nil
}
