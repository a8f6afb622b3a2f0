// Package onepasswordsdk reads and writes items in 1Password with a service account, through 1Password's SDK.
//
// A personal account allows 1,000 requests a day, so a store keeps the items that it has read, asks for the vault's
// content version to learn whether any has changed, and lets periodic refreshes share that one request.
package onepasswordsdk

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/1password/onepassword-sdk-go"
	"golang.org/x/sync/semaphore"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `onepasswordSDK` provider.
var Provider = newProvider(&core{signIn: signIn, turn: semaphore.NewWeighted(1), timeout: time.Minute, firstPause: 5 * time.Second})

const (
	settingsPath = "spec.provider.onepasswordSDK"
	defaultTTL   = 5 * time.Minute
	// refreshSpacing allows 72 notified refreshes a day. One costs a request if nothing has changed, and about three otherwise.
	refreshSpacing = 20 * time.Minute
)

// signIn compiles the SDK's WebAssembly when it first runs in the process.
func signIn(ctx context.Context, token string, info v1.OnePasswordIntegrationInfo) (*onepassword.Client, error) {
	return onepassword.NewClient(ctx, onepassword.WithServiceAccountToken(token), onepassword.WithIntegrationInfo(info.Name, info.Version))
}

func newProvider(sdk *core) providers.Provider {
	return providers.Provider{Name: "onepasswordSDK", Writes: true, RefreshSpacing: refreshSpacing, Open: func(ctx context.Context, config providers.Config) (providers.Client, error) {
		return open(ctx, config, sdk)
	}}
}

func open(ctx context.Context, config providers.Config, sdk *core) (providers.Client, error) {
	settings := config.Spec.Provider.OnePasswordSDK
	if (settings.Vault == "") == (settings.Environment == "") {
		return nil, fmt.Errorf("%s: needs exactly one of vault and environment", settingsPath)
	}
	var ttl time.Duration
	if settings.Cache != nil {
		given, err := settings.Cache.TTL.Or(0)
		if err != nil {
			return nil, fmt.Errorf("%s.cache.ttl: %w", settingsPath, err)
		}
		ttl = cmp.Or(given, defaultTTL)
	}
	token, err := providers.SecretToken(ctx, config.Credentials, settings.Auth.ServiceAccountSecretRef)
	if err != nil {
		return nil, fmt.Errorf("%s.auth.serviceAccountSecretRef: %w", settingsPath, err)
	}
	info := *cmp.Or(settings.IntegrationInfo, &v1.OnePasswordIntegrationInfo{})
	info.Name, info.Version = cmp.Or(info.Name, "1Password SDK"), cmp.Or(info.Version, "v1.0.0")
	return &store{
		vault: settings.Vault, environment: settings.Environment, ttl: ttl, account: config.Account(),
		session: session{core: sdk, token: token, info: info}, turn: semaphore.NewWeighted(1),
	}, nil
}
