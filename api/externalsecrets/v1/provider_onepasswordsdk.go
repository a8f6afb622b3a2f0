package v1

// OnePasswordSDKProvider reaches one vault or Environment of 1Password with a service account.
type OnePasswordSDKProvider struct {
	// The vault's title or ID. Set this or `environment`.
	Vault string `json:"vault,omitempty"`
	// The ID of an Environment, whose variables can only be read.
	Environment string `json:"environment,omitempty"`
	// How to authenticate.
	Auth OnePasswordSDKAuth `json:"auth"`
	// The name under which 1Password sees the requests.
	IntegrationInfo *OnePasswordIntegrationInfo `json:"integrationInfo,omitempty"`
	// How old a value a periodic refresh may get. Items that have not changed are never fetched again, with or without it.
	Cache *OnePasswordSDKCache `json:"cache,omitempty"`
}

// OnePasswordSDKAuth locates a service account's token.
type OnePasswordSDKAuth struct {
	// The service account's token.
	ServiceAccountSecretRef SecretKeySelector `json:"serviceAccountSecretRef"`
}

// OnePasswordIntegrationInfo names the program that uses a service account.
type OnePasswordIntegrationInfo struct {
	// By default, `1Password SDK`.
	Name string `json:"name,omitempty"`
	// By default, `v1.0.0`.
	Version string `json:"version,omitempty"`
}

// OnePasswordSDKCache trades freshness for requests.
type OnePasswordSDKCache struct {
	// How long periodic refreshes rely on one look at the vault. By default, 5m.
	TTL Duration `json:"ttl,omitempty"`
	// It is kept, and has no effect: every item that is in use stays in memory.
	// +kubebuilder:validation:Minimum=1
	MaxSize int `json:"maxSize,omitempty"`
}
