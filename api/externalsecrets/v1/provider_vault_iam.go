package v1

// VaultIAMAuth is a login with an AWS identity. With neither jwt nor secretRef it is the controller's own,
// where the controller's own identity is allowed.
type VaultIAMAuth struct {
	// Where the method is mounted. By default, `aws`.
	Path string `json:"path,omitempty"`
	// The region for which the login is signed. By default, `us-east-1`.
	Region string `json:"region,omitempty"`
	// The Vault role.
	VaultRole string `json:"vaultRole"`
	// The value of the header `X-Vault-AWS-IAM-Server-ID`, for a Vault that requires one.
	VaultAWSIAMServerID string `json:"vaultAwsIamServerID,omitempty"`

	AWSAuth `json:",inline"`
	// The ARN of an AWS role to assume before logging in.
	Role string `json:"role,omitempty"`
	// The external ID with which `role` is assumed.
	ExternalID string `json:"externalID,omitempty"`
}
