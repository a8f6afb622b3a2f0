// Package vaultdynamic is the VaultDynamicSecret generator. The vault provider has its logins and leases.
package vaultdynamic

import (
	"context"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/vault"
)

// Generator implements generators.Generator.
type Generator struct{}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.VaultDynamicSecret{} }

// Describe implements generators.Generator.
func (Generator) Describe(settings v1alpha1.GeneratorSpec) (generators.Description, error) {
	spec := settings.VaultDynamicSecretSpec
	if spec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	login := &v1.SecretStoreSpec{Controller: spec.Controller, Provider: v1.Provider{Vault: &spec.Provider}, RetrySettings: spec.RetrySettings}
	return generators.Description{Login: login, Check: func(ctx context.Context, caller generators.Caller) error {
		client, err := vault.Provider.Open(ctx, caller.Config(login))
		if err != nil {
			return generators.RenameFields(err, "spec.provider.vault", "provider")
		}
		return client.Close(ctx)
	}}, nil
}

// Generate implements generators.Generator.
func (Generator) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (providers.Generated, error) {
	return vault.Generate(ctx, caller.Credentials, settings.VaultDynamicSecretSpec, caller.Namespaced())
}
