// Package vault reads and writes secrets in the KV engines of HashiCorp Vault and OpenBao.
//
// It has three layers. A connection sends requests, a session adds a token to them, and a store reads KV secrets through a session.
// Only the last knows about KV.
package vault

import (
	"context"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `vault` provider.
var Provider = providers.Provider{Name: "vault", Open: open, Writes: true}

const settingsPath = "spec.provider.vault"

// open sends no request. A refused login then leaves a client behind, which spares Vault the same login from every other sync.
func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.Vault
	if settings.Version != "" && settings.Version != v1.VaultKVv1 && settings.Version != v1.VaultKVv2 {
		return nil, fmt.Errorf("%s.version: %q is neither v1 nor v2", settingsPath, settings.Version)
	}
	if err := checkPath(settings.Path); err != nil {
		return nil, fmt.Errorf("%s.path: %w", settingsPath, err)
	}
	session, err := newSession(ctx, access{
		settings: settings, field: settingsPath, http: config.HTTPOptions(), credentials: config.Credentials, store: fmt.Sprint(config.Store, " ", config.Namespace),
	})
	if err != nil {
		return nil, err
	}
	return &store{session: session, engine: engine{mount: settings.Path, versioned: settings.Version != v1.VaultKVv1}}, nil
}
