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

// Variant is another provider's use of a KV engine.
type Variant struct {
	// Field is the spec path of Settings, for errors.
	Field    string
	Settings *v1.VaultProvider
	// TokenVariable is tried before VAULT_TOKEN, where the controller's own token is used.
	TokenVariable string
	// FlatFind makes Find give only the secrets right in its path, by their names there.
	FlatFind bool
}

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	return Variant{Field: settingsPath, Settings: config.Spec.Provider.Vault}.Open(ctx, config)
}

// Open sends no request. A refused login then leaves a client behind, which spares Vault the same login from every other sync.
func (v Variant) Open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := v.Settings
	if settings.Version != "" && settings.Version != v1.VaultKVv1 && settings.Version != v1.VaultKVv2 {
		return nil, fmt.Errorf("%s.version: %q is neither v1 nor v2", v.Field, settings.Version)
	}
	if err := checkPath(settings.Path); err != nil {
		return nil, fmt.Errorf("%s.path: %w", v.Field, err)
	}
	session, err := newSession(ctx, access{
		settings: settings, field: v.Field, http: config.HTTPOptions(), credentials: config.Credentials, store: fmt.Sprint(config.Store, " ", config.Namespace),
		tokenVariable: v.TokenVariable,
	})
	if err != nil {
		return nil, err
	}
	return &store{session: session, flatFind: v.FlatFind, engine: engine{mount: settings.Path, versioned: settings.Version != v1.VaultKVv1}}, nil
}
