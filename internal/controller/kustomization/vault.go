package kustomization

import (
	"context"
	"errors"
	"fmt"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"sigs.k8s.io/yaml"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/sops"
)

const vaultConfigKey = "config.yaml"

// vaultConfigMap names the ConfigMap of --sops-vault-configmap, if the Kustomization could need it.
func (p *pass) vaultConfigMap() (v1.ObjectReference, bool) {
	ref := v1.ObjectReference{Kind: v1.ConfigMapKind, Namespace: p.options.Home, Name: p.options.VaultConfigMap}
	return ref, ref.Name != "" && p.object.Spec.Decryption != nil
}

// vaultLogins reads the ConfigMap now, since a build can outlive its reconcile. A fault in it concerns only files with a Vault key.
func (p *pass) vaultLogins(ctx context.Context, accountName string) func() (map[sops.VaultAddress]*sops.VaultLogin, error) {
	ref, named := p.vaultConfigMap()
	if !named {
		return nil
	}
	data, err := p.data(ctx, ref)
	var logins map[sops.VaultAddress]*sops.VaultLogin
	if err == nil {
		logins, err = p.parseVaultLogins(data[vaultConfigKey], accountName)
	}
	if err != nil {
		err = fmt.Errorf("--sops-vault-configmap: %w", err)
	}
	return func() (map[sops.VaultAddress]*sops.VaultLogin, error) { return logins, err }
}

func (p *pass) parseVaultLogins(text []byte, accountName string) (map[sops.VaultAddress]*sops.VaultLogin, error) {
	var config kustomizev1.VaultConfig
	if text == nil {
		return nil, errors.New("the ConfigMap has no key " + vaultConfigKey)
	} else if err := yaml.Unmarshal(text, &config); err != nil {
		return nil, fmt.Errorf("%s: %w", vaultConfigKey, err)
	}
	logins := map[sops.VaultAddress]*sops.VaultLogin{}
	for i, instance := range config.Instances {
		address, err := sops.ParseVaultAddress(instance.Address)
		if err != nil {
			return nil, fmt.Errorf("%s: instances[%d].address %w", vaultConfigKey, i, err)
		} else if strings.Trim(instance.LoginPath, "/ ") == "" {
			return nil, fmt.Errorf("%s: instances[%d].loginPath is missing", vaultConfigKey, i)
		}
		logins[address] = &sops.VaultLogin{Path: instance.LoginPath, Credentials: func(ctx context.Context) (role, jwt string, err error) {
			account, err := p.vaultAccount(ctx, accountName)
			if err == nil {
				// With its address as the audience, one server cannot use the token at another, or at the cluster.
				jwt, err = p.tokens.issue(ctx, account, []string{instance.Address})
			}
			return account.Namespace + "_" + account.Name, jwt, err
		}}
	}
	return logins, nil
}

func (p *pass) vaultAccount(ctx context.Context, name string) (v1.ObjectReference, error) {
	switch {
	case name != "":
		return p.local(v1.ServiceAccountKind, name), nil
	case !p.options.lendsIdentity():
		return v1.ObjectReference{}, errors.New(
			"spec.decryption.serviceAccountName is needed: under --default-service-account, the controller's own identity needs --allow-ambient-credentials")
	}
	return p.tokens.ownAccount(ctx)
}
