// Package sops reads secrets from files that SOPS encrypted.
package sops

import (
	"context"
	"errors"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/sops"
	"inlay.dev/inlay/pkg/providers"
)

const (
	settingsPath   = "spec.provider.sops"
	keysPath       = settingsPath + ".keysRef"
	needsNamespace = ".namespace: must be set on a ClusterSecretStore"
)

// Provider opens stores with spec.provider.sops.
var Provider = providers.Provider{Name: "sops", Open: open, Validate: validate, Contents: contents}

func contents(settings *v1.Provider) []v1.ObjectReference {
	var objects []v1.ObjectReference
	for _, source := range sources(settings.SOPS.Source) {
		objects = append(objects, source.object)
	}
	return objects
}

func validate(store v1.ObjectReference, settings *v1.Provider) error {
	named, keys := sources(settings.SOPS.Source), settings.SOPS.KeysRef
	// With a source in its own namespace, a tenant could have a cluster store's keys decrypt any file.
	cluster := store.Namespace == ""
	switch {
	case len(named) != 1:
		return errors.New(settingsPath + ".source: exactly one of configMap, secret and flux must be set")
	case cluster && named[0].object.Namespace == "":
		return errors.New(named[0].path + needsNamespace)
	case cluster && keys != nil && keys.Namespace == "":
		return errors.New(keysPath + needsNamespace)
	}
	return nil
}

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	if err := validate(config.Store, &config.Spec.Provider); err != nil {
		return nil, err
	}
	keyring, err := openKeyring(ctx, config)
	if err != nil {
		return nil, err
	}
	return &client{source: sources(config.Spec.Provider.SOPS.Source)[0], credentials: config.Credentials, files: files{keyring: keyring}}, nil
}

func openKeyring(ctx context.Context, config providers.Config) (*sops.Keyring, error) {
	settings := config.Spec.Provider.SOPS
	refusal := config.Credentials.Ambient()
	options := sops.Options{Ambient: refusal == nil, Namespaced: config.Store.Namespace != ""}
	for i, text := range settings.VaultAddresses {
		address, err := sops.ParseVaultAddress(text)
		if err != nil {
			return nil, fmt.Errorf("%s.vaultAddresses[%d]: %w", settingsPath, i, err)
		}
		options.VaultAddresses = append(options.VaultAddresses, address)
	}

	if settings.KeysRef == nil {
		if refusal != nil {
			return nil, fmt.Errorf("%s: must be set: %w", keysPath, refusal)
		}
		return sops.NewKeyring(nil, options)
	}
	secret, err := config.Credentials.Object(ctx, settings.KeysRef.Reference())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keysPath, err)
	}
	if len(secret.Data) == 0 {
		return nil, fmt.Errorf("%s: %s is empty", keysPath, secret.Reference)
	}
	keyring, err := sops.NewKeyring(secret.Data, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", keysPath, secret.Reference, err)
	}
	return keyring, nil
}
