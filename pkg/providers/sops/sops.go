// Package sops reads secrets from files that SOPS encrypted.
package sops

import (
	"context"
	"errors"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/decrypt"
	"inlay.dev/inlay/pkg/providers"
)

const settingsPath = "spec.provider.sops"

// Provider opens stores with spec.provider.sops.
var Provider = providers.Provider{Name: "sops", Open: open, Contents: contents}

func contents(settings *v1.Provider) []v1.ObjectReference {
	var objects []v1.ObjectReference
	for _, source := range sources(settings.SOPS.Source) {
		objects = append(objects, source.object)
	}
	return objects
}

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.SOPS
	named := sources(settings.Source)
	if len(named) != 1 {
		return nil, errors.New(settingsPath + ".source: exactly one of configMap and secret must be set")
	}
	if err := checkNamespace(config, named[0].path, named[0].object); err != nil {
		return nil, err
	}
	keyring, err := openKeyring(ctx, config)
	if err != nil {
		return nil, err
	}
	return &client{source: named[0], credentials: config.Credentials, files: files{keyring: keyring}}, nil
}

// checkNamespace keeps a tenant from bringing a file of its own choice to a cluster store's keys.
func checkNamespace(config providers.Config, path string, object v1.ObjectReference) error {
	if config.Store.Namespace == "" && object.Namespace == "" {
		return fmt.Errorf("%s.namespace: must be set on a ClusterSecretStore", path)
	}
	return nil
}

func openKeyring(ctx context.Context, config providers.Config) (*decrypt.Keyring, error) {
	const path = settingsPath + ".keysRef"
	settings := config.Spec.Provider.SOPS
	refusal := config.Credentials.Ambient()
	options := decrypt.Options{Ambient: refusal == nil}
	for i, text := range settings.VaultAddresses {
		address, err := decrypt.ParseVaultAddress(text)
		if err != nil {
			return nil, fmt.Errorf("%s.vaultAddresses[%d]: %w", settingsPath, i, err)
		}
		options.VaultAddresses = append(options.VaultAddresses, address)
	}

	if settings.KeysRef == nil {
		if refusal != nil {
			return nil, fmt.Errorf("%s: must be set: %w", path, refusal)
		}
		return decrypt.NewKeyring(nil, options)
	}
	if err := checkNamespace(config, path, settings.KeysRef.Reference()); err != nil {
		return nil, err
	}
	secret, err := config.Credentials.Object(ctx, settings.KeysRef.Reference())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(secret.Data) == 0 {
		return nil, fmt.Errorf("%s: %s is empty", path, secret.Reference)
	}
	keyring, err := decrypt.NewKeyring(secret.Data, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", path, secret.Reference, err)
	}
	return keyring, nil
}
