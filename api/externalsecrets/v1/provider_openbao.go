package v1

import "cmp"

// OpenBaoProvider reads from a KV engine of OpenBao.
type OpenBaoProvider struct {
	// OpenBao's URL, such as `https://openbao.example.com:8200`.
	Server string `json:"server"`
	// Where the engine is mounted. By default, `kv`.
	Path string `json:"path,omitempty"`
	// The engine's version: `v1` or `v2` (the default).
	Version VaultKVVersion `json:"version,omitempty"`
	// The OpenBao namespace that holds the engine.
	Namespace string `json:"namespace,omitempty"`
	// How to log in. Without it, the controller's `BAO_TOKEN` or `VAULT_TOKEN` or a proxy's token is used, where the controller's own identity is allowed.
	Auth *OpenBaoAuth `json:"auth,omitempty"`

	// The PEM certificates to trust, in base64. By default, those of `caProvider`, or else the system's.
	CABundle []byte `json:"caBundle,omitempty"`
	// An object that holds the PEM certificates to trust.
	CAProvider *CAProvider `json:"caProvider,omitempty"`
}

// OpenBaoAuth says how to log in to OpenBao. Of several methods the first is used, in the order tokenSecretRef, appRole, userPass.
type OpenBaoAuth struct {
	// The namespace to log in to; empty means the root. By default, the provider's `namespace`.
	Namespace *string `json:"namespace,omitempty"`

	// A token. It is used as it is, and never renewed or revoked.
	TokenSecretRef *SecretKeySelector `json:"tokenSecretRef,omitempty"`
	// Logs in with a role ID and a secret ID.
	AppRole *VaultAppRoleAuth `json:"appRole,omitempty"`
	// Logs in as one of OpenBao's own users.
	UserPass *VaultPasswordAuth `json:"userPass,omitempty"`
}

// AsVault gives the settings with which the vault provider reaches the same engine.
func (p *OpenBaoProvider) AsVault() *VaultProvider {
	vault := &VaultProvider{
		Server: p.Server, Path: cmp.Or(p.Path, "kv"), Version: p.Version, Namespace: p.Namespace, CABundle: p.CABundle, CAProvider: p.CAProvider,
	}
	if auth := p.Auth; auth != nil {
		vault.Auth = &VaultAuth{Namespace: auth.Namespace, TokenSecretRef: auth.TokenSecretRef, AppRole: auth.AppRole, UserPass: auth.UserPass}
	}
	return vault
}
