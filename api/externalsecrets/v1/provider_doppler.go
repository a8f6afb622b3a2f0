package v1

// DopplerProvider reaches one config of a Doppler project.
type DopplerProvider struct {
	// The project. A service token needs none.
	Project string `json:"project,omitempty"`
	// The config. A service token needs none.
	Config string `json:"config,omitempty"`
	// How to authenticate.
	Auth DopplerAuth `json:"auth"`
	// How `find` spells names. By default, as they are.
	// +kubebuilder:validation:Enum=upper-camel;camel;lower-snake;tf-var;dotnet-env;lower-kebab
	NameTransformer string `json:"nameTransformer,omitempty"`
	// Makes `find` give all secrets as one file in this format, under the key `DOPPLER_SECRETS_FILE`.
	// +kubebuilder:validation:Enum=json;dotnet-json;env;yaml;docker
	Format string `json:"format,omitempty"`
}

// DopplerAuth has exactly one way to authenticate to Doppler.
type DopplerAuth struct {
	// A token that is kept in a Secret.
	SecretRef *DopplerAuthSecretRef `json:"secretRef,omitempty"`
	// Logs in with a ServiceAccount token.
	OIDCConfig *DopplerOIDCAuth `json:"oidcConfig,omitempty"`
}

// DopplerAuthSecretRef locates a Doppler token.
type DopplerAuthSecretRef struct {
	// The token. The default key is `dopplerToken`.
	DopplerToken SecretKeySelector `json:"dopplerToken"`
}

// DopplerOIDCAuth is a login as an identity of a Doppler service account.
type DopplerOIDCAuth struct {
	// The identity's ID.
	Identity string `json:"identity"`
	// The ServiceAccount. Its default audience is the URL of Doppler's API.
	ServiceAccountRef ServiceAccountSelector `json:"serviceAccountRef"`
	// The lifetime of the ServiceAccount's token, in seconds. By default, 600.
	ExpirationSeconds int64 `json:"expirationSeconds,omitempty"`
}
