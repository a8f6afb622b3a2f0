package v1

// VaultAuth says how to log in to Vault. Of several methods the first is used, in the order
// tokenSecretRef, appRole, kubernetes, ldap, userPass, jwt, cert, iam, gcp.
type VaultAuth struct {
	// The Vault namespace to log in to; empty means the root. By default, the provider's `namespace`.
	Namespace *string `json:"namespace,omitempty"`

	// A Vault token. It is used as it is, and never renewed or revoked.
	TokenSecretRef *SecretKeySelector `json:"tokenSecretRef,omitempty"`
	// Logs in with a role ID and a secret ID.
	AppRole *VaultAppRoleAuth `json:"appRole,omitempty"`
	// Logs in with a ServiceAccount token that Vault checks with the API server.
	Kubernetes *VaultKubernetesAuth `json:"kubernetes,omitempty"`
	// Logs in as a user of an LDAP directory.
	LDAP *VaultPasswordAuth `json:"ldap,omitempty"`
	// Logs in as one of Vault's own users.
	UserPass *VaultPasswordAuth `json:"userPass,omitempty"`
	// Logs in with a signed token.
	JWT *VaultJWTAuth `json:"jwt,omitempty"`
	// Logs in with a TLS client certificate.
	Cert *VaultCertAuth `json:"cert,omitempty"`
	// Logs in with an AWS identity.
	IAM *VaultIAMAuth `json:"iam,omitempty"`
	// Logs in with a Google identity.
	GCP *VaultGCPAuth `json:"gcp,omitempty"`
}

// VaultAppRoleAuth is a login with a role ID and a secret ID.
type VaultAppRoleAuth struct {
	// Where the method is mounted. By default, `approle`.
	Path string `json:"path,omitempty"`
	// The role ID. It wins over `roleRef`.
	RoleID string `json:"roleId,omitempty"`
	// A Secret that holds the role ID.
	RoleRef *SecretKeySelector `json:"roleRef,omitempty"`
	// A Secret that holds the secret ID.
	SecretRef SecretKeySelector `json:"secretRef"`
}

// VaultKubernetesAuth is a login with a ServiceAccount token. With neither reference it is the controller's own,
// where the controller's own identity is allowed.
type VaultKubernetesAuth struct {
	// Where the method is mounted. By default, `kubernetes`.
	MountPath string `json:"mountPath,omitempty"`
	// The Vault role.
	Role string `json:"role"`
	// A ServiceAccount, of which each login requests a ten-minute token. It wins over `secretRef`.
	ServiceAccountRef *ServiceAccountSelector `json:"serviceAccountRef,omitempty"`
	// A Secret that holds a ServiceAccount token. The default key is `token`.
	SecretRef *SecretKeySelector `json:"secretRef,omitempty"`
}

// VaultPasswordAuth is a login with a name and a password.
type VaultPasswordAuth struct {
	// Where the method is mounted. By default, `ldap` or `userpass`.
	Path string `json:"path,omitempty"`
	// The user's name.
	Username string `json:"username"`
	// A Secret that holds the password.
	SecretRef SecretKeySelector `json:"secretRef,omitempty,omitzero"`
}

// VaultJWTAuth is a login with a signed token.
type VaultJWTAuth struct {
	// Where the method is mounted. By default, `jwt`.
	Path string `json:"path,omitempty"`
	// The Vault role. By default, the mount's `default_role`.
	Role string `json:"role,omitempty"`
	// A Secret that holds the token. It wins over `kubernetesServiceAccountToken`.
	SecretRef *SecretKeySelector `json:"secretRef,omitempty"`
	// A ServiceAccount token, requested for each login.
	KubernetesServiceAccountToken *VaultServiceAccountToken `json:"kubernetesServiceAccountToken,omitempty"`
}

// VaultServiceAccountToken describes the ServiceAccount token of a JWT login.
type VaultServiceAccountToken struct {
	// The ServiceAccount.
	ServiceAccountRef ServiceAccountSelector `json:"serviceAccountRef"`
	// The token's audiences, beside those of `serviceAccountRef`. By default, `vault`.
	Audiences *[]string `json:"audiences,omitempty"`
	// The token's lifetime in seconds. By default, 600.
	ExpirationSeconds *int64 `json:"expirationSeconds,omitempty"`
}

// VaultCertAuth is a login with a TLS client certificate.
type VaultCertAuth struct {
	// Where the method is mounted. By default, `cert`.
	Path string `json:"path,omitempty"`
	// The certificate role. By default, any that matches.
	VaultRole string `json:"vaultRole,omitempty"`
	// The PEM certificate. The default key is `tls.crt`.
	ClientCert *SecretKeySelector `json:"clientCert,omitempty"`
	// Its PEM private key. The default key is `tls.key`.
	SecretRef *SecretKeySelector `json:"secretRef,omitempty"`
}
