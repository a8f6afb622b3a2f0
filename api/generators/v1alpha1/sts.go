package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// STSSessionToken gets temporary AWS credentials, under the keys `access_key_id`, `secret_access_key`, `session_token` and `expiration`.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type STSSessionToken struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The request, and how to log in for it.
	Spec STSSessionTokenSpec `json:"spec,omitempty"`
}

// STSSessionTokenList is a list of STSSessionTokens.
// +kubebuilder:object:root=true
type STSSessionTokenList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []STSSessionToken `json:"items"`
}

// Definition implements Generator.
func (g *STSSessionToken) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: STSSessionTokenKind, Generator: GeneratorSpec{STSSessionTokenSpec: &g.Spec}}
}

// STSSessionTokenSpec is one call of GetSessionToken.
type STSSessionTokenSpec struct {
	// The region, such as `eu-west-1`.
	Region string `json:"region"`
	// An access key, in `secretRef`; `jwt` is refused. Without it, the controller's own identity is used, where that is allowed.
	Auth v1.AWSAuth `json:"auth,omitempty,omitzero"`
	// The ARN of a role to assume first. AWS itself gives session tokens only to long-term keys.
	Role string `json:"role,omitempty"`
	// The session's length, and a second factor.
	RequestParameters STSRequestParameters `json:"requestParameters,omitempty,omitzero"`
}

// STSRequestParameters are those of GetSessionToken.
type STSRequestParameters struct {
	// For how many seconds the credentials work, from 900 to 129600. By default, 43200.
	SessionDuration *int32 `json:"sessionDuration,omitempty"`
	// The serial number or ARN of an MFA device.
	SerialNumber *string `json:"serialNumber,omitempty"`
	// The code that the device shows.
	TokenCode *string `json:"tokenCode,omitempty"`
}
