package v1

// OnePasswordProvider reads items from a 1Password Connect server.
type OnePasswordProvider struct {
	// The Connect server's URL, such as `http://onepassword-connect:8080`.
	ConnectHost string `json:"connectHost"`
	// The vaults to read, by name or ID, each with its own rank. The lowest rank is searched first.
	Vaults map[string]int `json:"vaults"`
	// How to authenticate.
	Auth OnePasswordAuth `json:"auth"`
}

// OnePasswordAuth says how to authenticate to a Connect server.
type OnePasswordAuth struct {
	// Credentials that are kept in a Secret.
	SecretRef OnePasswordAuthSecretRef `json:"secretRef"`
}

// OnePasswordAuthSecretRef locates the credentials for a Connect server.
type OnePasswordAuthSecretRef struct {
	// The Connect server's access token.
	ConnectTokenSecretRef SecretKeySelector `json:"connectTokenSecretRef"`
}
