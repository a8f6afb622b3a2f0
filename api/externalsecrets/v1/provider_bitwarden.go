package v1

// BitwardenProvider reaches Bitwarden Secrets Manager through a bitwarden-sdk-server, which does the encryption.
type BitwardenProvider struct {
	// The URL of the bitwarden-sdk-server, such as `https://bitwarden-sdk-server.external-secrets.svc:9998`.
	BitwardenServerSDKURL string `json:"bitwardenServerSDKURL,omitempty"`
	// The URL of Bitwarden's API. By default, `https://api.bitwarden.com`.
	APIURL string `json:"apiURL,omitempty"`
	// The URL of Bitwarden's identity service. By default, `https://identity.bitwarden.com`.
	IdentityURL string `json:"identityURL,omitempty"`
	// The organization's ID.
	OrganizationID string `json:"organizationID"`
	// The ID of the project in which names are looked up, and secrets are created.
	ProjectID string `json:"projectID"`
	// How to authenticate.
	Auth BitwardenAuth `json:"auth"`

	// The PEM certificates to trust, plain or in base64. By default, those of `caProvider`, or else the system's.
	CABundle string `json:"caBundle,omitempty"`
	// An object that holds the PEM certificates to trust.
	CAProvider *CAProvider `json:"caProvider,omitempty"`
}

// BitwardenAuth says how to authenticate to Bitwarden.
type BitwardenAuth struct {
	// Credentials that are kept in a Secret.
	SecretRef BitwardenAuthSecretRef `json:"secretRef"`
}

// BitwardenAuthSecretRef locates the credentials for Bitwarden.
type BitwardenAuthSecretRef struct {
	// A machine account's access token.
	Credentials SecretKeySelector `json:"credentials"`
}
