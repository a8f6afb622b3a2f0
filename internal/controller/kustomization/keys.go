package kustomization

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/sops"
)

// keysSecret names the Secret with the keys for decryption, if there is one.
func (p *pass) keysSecret() (v1.ObjectReference, bool) {
	switch decryption := p.object.Spec.Decryption; {
	case decryption == nil:
		return v1.ObjectReference{}, false
	case decryption.SecretRef != nil:
		return p.local(v1.SecretKind, decryption.SecretRef.Name), true
	}
	return v1.ObjectReference{Kind: v1.SecretKind, Namespace: p.options.Home, Name: p.options.AgeSecret}, p.options.AgeSecret != ""
}

// keyring is nil for a Kustomization that decrypts nothing.
func (p *pass) keyring(ctx context.Context) (*sops.Keyring, error) {
	decryption := p.object.Spec.Decryption
	if decryption == nil {
		return nil, nil
	}
	options := sops.Options{
		// Whoever sets a default ServiceAccount for decryption means to keep the controller's identity from tenants.
		Ambient:            p.options.AllowAmbient || (p.options.lendsIdentity() && p.options.DefaultDecryptionServiceAccount == ""),
		VaultAddresses:     p.options.VaultAddresses,
		VaultAddressesName: "--sops-vault-addresses",
		VaultEnvironment:   true,
		SkipMAC:            true,
	}
	account := cmp.Or(decryption.ServiceAccountName, p.options.DefaultDecryptionServiceAccount)
	if account != "" {
		options.Account = p.identity(account, nil)
	}
	if options.VaultLogins = p.vaultLogins(ctx, account); options.VaultLogins != nil {
		options.VaultAddressesName += " or --sops-vault-configmap"
	}
	secret, named := p.keysSecret()
	if !named {
		return sops.NewKeyring(nil, options)
	}

	origin := "spec.decryption.secretRef"
	keys, err := p.data(ctx, secret)
	if decryption.SecretRef == nil {
		origin = "--sops-age-secret"
		maps.DeleteFunc(keys, func(name string, _ []byte) bool { return !strings.HasSuffix(name, ".agekey") })
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	keyring, err := sops.NewKeyring(keys, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %s: %w", origin, secret, err)
	}
	return keyring, nil
}
