// Package infisical reads and writes secrets in Infisical, as a machine identity.
package infisical

import (
	"context"
	"fmt"

	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `infisical` provider.
var Provider = providers.Provider{Name: "infisical", Open: open, Writes: true}

const settingsPath = "spec.provider.infisical"

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.Infisical
	scope := settings.SecretsScope
	address, err := providers.BaseURL(settings.Address(), "https://app.infisical.com/api")
	if err != nil {
		return nil, fmt.Errorf("%s.hostAPI: %w", settingsPath, err)
	}
	if scope.ProjectSlug == "" || scope.EnvironmentSlug == "" {
		return nil, fmt.Errorf("%s.secretsScope: needs projectSlug and environmentSlug", settingsPath)
	}
	options := config.HTTPOptions()
	if options.TLS, err = providers.TLSConfig(ctx, config.Credentials, settings.CABundle, settings.CAProvider); err != nil {
		return nil, fmt.Errorf("%s.%w", settingsPath, err)
	}
	client, err := storehttp.New(options)
	if err != nil {
		return nil, err
	}
	method, err := chooseLogin(ctx, settings.Auth, config.Credentials)
	if err != nil {
		return nil, err
	}
	service := &api{bearer.API{Address: address, Client: client, Session: bearer.Static(method.token), Explain: explain}}
	if method.prove != nil {
		service.Session = bearer.New(service.login(method, scope.OrganizationSlug))
	}
	return &store{api: service, scope: scope, expands: scope.ExpandSecretReferences == nil || *scope.ExpandSecretReferences, account: config.Account()}, nil
}
