package v1

// InfisicalIdentity names a machine identity.
type InfisicalIdentity struct {
	// The machine identity's ID.
	IdentityID SecretKeySelector `json:"identityId"`
}

// InfisicalUniversalAuth is a login with a client ID and secret.
type InfisicalUniversalAuth struct {
	// The client ID.
	ClientID SecretKeySelector `json:"clientId"`
	// The client secret.
	ClientSecret SecretKeySelector `json:"clientSecret"`
}

// InfisicalAzureAuth is a login with a managed identity.
type InfisicalAzureAuth struct {
	InfisicalIdentity `json:",inline"`
	// The audience of Azure's token. By default, `https://management.azure.com/`.
	Resource SecretKeySelector `json:"resource,omitempty,omitzero"`
}

// InfisicalGCPIAMAuth is a login with a token that Google signs.
type InfisicalGCPIAMAuth struct {
	InfisicalIdentity `json:",inline"`
	// The path of the key's file in the controller's pod.
	ServiceAccountKeyFilePath SecretKeySelector `json:"serviceAccountKeyFilePath"`
}

// InfisicalJWTAuth is a login with a signed token.
type InfisicalJWTAuth struct {
	InfisicalIdentity `json:",inline"`
	// The token.
	JWT SecretKeySelector `json:"jwt"`
}

// InfisicalLDAPAuth is a login with a name and a password.
type InfisicalLDAPAuth struct {
	InfisicalIdentity `json:",inline"`
	// The user's name.
	LDAPUsername SecretKeySelector `json:"ldapUsername"`
	// The user's password.
	LDAPPassword SecretKeySelector `json:"ldapPassword"`
}

// InfisicalOCIAuth is a login with a request that an Oracle Cloud user has signed.
type InfisicalOCIAuth struct {
	InfisicalIdentity `json:",inline"`
	// The user's RSA key, as PEM.
	PrivateKey SecretKeySelector `json:"privateKey"`
	// The key's passphrase, if it has one.
	PrivateKeyPassphrase SecretKeySelector `json:"privateKeyPassphrase,omitempty,omitzero"`
	// The key's fingerprint.
	Fingerprint SecretKeySelector `json:"fingerprint"`
	// The user's OCID.
	UserID SecretKeySelector `json:"userId"`
	// The tenancy's OCID.
	TenancyID SecretKeySelector `json:"tenancyId"`
	// The region, such as `us-ashburn-1`.
	Region SecretKeySelector `json:"region"`
}

// InfisicalKubernetesAuth is a login with a ServiceAccount token.
type InfisicalKubernetesAuth struct {
	InfisicalIdentity `json:",inline"`
	// The path of the token's file in the controller's pod. By default, that of the controller's own ServiceAccount.
	ServiceAccountTokenPath SecretKeySelector `json:"serviceAccountTokenPath,omitempty,omitzero"`
}

// InfisicalTokenAuth locates an access token.
type InfisicalTokenAuth struct {
	// The token.
	AccessToken SecretKeySelector `json:"accessToken"`
}
