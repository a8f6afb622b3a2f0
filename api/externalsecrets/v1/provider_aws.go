package v1

// AWSService is the AWS service that holds the secrets.
// +kubebuilder:validation:Enum=SecretsManager;ParameterStore;CertificateManager
type AWSService string

const (
	// AWSSecretsManager is AWS Secrets Manager.
	AWSSecretsManager AWSService = "SecretsManager"
	// AWSParameterStore is the Parameter Store of AWS Systems Manager.
	AWSParameterStore AWSService = "ParameterStore"
	// AWSCertificateManager is kept in a store, but cannot be read.
	AWSCertificateManager AWSService = "CertificateManager"
)

// AWSSessionTagsPolicy says which tags the session of an assumed role gets.
// +kubebuilder:validation:Enum=None;Simple;Custom
type AWSSessionTagsPolicy string

const (
	// AWSSessionTagsNone sends the store's sessionTags.
	AWSSessionTagsNone AWSSessionTagsPolicy = "None"
	// AWSSessionTagsSimple sends esoNamespace, esoStoreName and esoStoreKind in their place.
	AWSSessionTagsSimple AWSSessionTagsPolicy = "Simple"
	// AWSSessionTagsCustom adds customSessionTags to those three.
	AWSSessionTagsCustom AWSSessionTagsPolicy = "Custom"
)

// AWSProvider reads from AWS Secrets Manager or Parameter Store.
type AWSProvider struct {
	// `SecretsManager` or `ParameterStore`. A store of `CertificateManager` keeps its settings and is not Ready.
	Service AWSService `json:"service"`
	// The region, such as `eu-west-1`.
	Region string `json:"region"`
	// Text to put before every key.
	Prefix string `json:"prefix,omitempty"`
	// The identity to start from. Without it, the controller's own is used, where that is allowed.
	Auth AWSAuth `json:"auth,omitempty,omitzero"`

	// The ARNs of roles to assume one after the other, before `role`.
	AdditionalRoles []string `json:"additionalRoles,omitempty"`
	// The ARN of the role that reads the secrets.
	Role string `json:"role,omitempty"`
	// The external ID with which `role` is assumed.
	ExternalID string `json:"externalID,omitempty"`
	// The tags of `role`'s session, if `sessionTagsPolicy` is `None`.
	SessionTags []AWSTag `json:"sessionTags,omitempty"`
	// The session tags that pass on to further roles.
	TransitiveTagKeys []string `json:"transitiveTagKeys,omitempty"`
	// `None` (the default) sends `sessionTags`. `Simple` sends `esoNamespace`, `esoStoreName` and `esoStoreKind` in their place.
	// `Custom` adds `customSessionTags` to those three.
	SessionTagsPolicy AWSSessionTagsPolicy `json:"sessionTagsPolicy,omitempty"`
	// Further session tags, if `sessionTagsPolicy` is `Custom`.
	CustomSessionTags map[string]string `json:"customSessionTags,omitempty"`

	// Settings for deleting from Secrets Manager. They are kept, and have no effect on reading.
	SecretsManager *AWSSecretsManagerSettings `json:"secretsManager,omitempty"`
}

// AWSAuth says where an AWS identity comes from.
type AWSAuth struct {
	// The role of a ServiceAccount. It wins over `secretRef`.
	JWT *AWSJWTAuth `json:"jwt,omitempty"`
	// An access key.
	SecretRef *AWSAccessKey `json:"secretRef,omitempty"`
}

// AWSJWTAuth trades a ServiceAccount's token for a role's credentials.
type AWSJWTAuth struct {
	// A ServiceAccount whose annotation `eks.amazonaws.com/role-arn` names the role.
	ServiceAccountRef *ServiceAccountSelector `json:"serviceAccountRef,omitempty"`
}

// AWSAccessKey names the parts of an access key.
type AWSAccessKey struct {
	// A Secret that holds the access key's ID.
	AccessKeyIDSecretRef SecretKeySelector `json:"accessKeyIDSecretRef,omitempty,omitzero"`
	// A Secret that holds the secret access key.
	SecretAccessKeySecretRef SecretKeySelector `json:"secretAccessKeySecretRef,omitempty,omitzero"`
	// A Secret that holds the session token of a temporary key.
	SessionTokenSecretRef *SecretKeySelector `json:"sessionTokenSecretRef,omitempty"`
}

// AWSTag is a tag of a role's session.
type AWSTag struct {
	// The tag's key.
	Key string `json:"key"`
	// The tag's value.
	Value string `json:"value"`
}

// AWSSecretsManagerSettings holds the settings for deleting from Secrets Manager.
type AWSSecretsManagerSettings struct {
	// Whether a deleted secret is gone at once.
	ForceDeleteWithoutRecovery bool `json:"forceDeleteWithoutRecovery,omitempty"`
	// For how many days a deleted secret can be restored.
	RecoveryWindowInDays int64 `json:"recoveryWindowInDays,omitempty"`
}
