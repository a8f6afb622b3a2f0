package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// VaultDynamicSecret asks any Vault engine for a secret, such as a database login or a certificate.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type VaultDynamicSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The request, and how to log in for it.
	Spec VaultDynamicSecretSpec `json:"spec,omitempty"`
}

// VaultDynamicSecretList is a list of VaultDynamicSecrets.
// +kubebuilder:object:root=true
type VaultDynamicSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []VaultDynamicSecret `json:"items"`
}

// Definition implements Generator.
func (g *VaultDynamicSecret) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: VaultDynamicSecretKind, Generator: GeneratorSpec{VaultDynamicSecretSpec: &g.Spec}}
}

// VaultDynamicSecretSpec is one request to Vault.
type VaultDynamicSecretSpec struct {
	// The `--controller-class` that serves the ExternalSecrets which use this generator. By default, any.
	Controller string `json:"controller,omitempty"`
	// The server and the login, as in a store. References are to the ExternalSecret's namespace.
	Provider v1.VaultProvider `json:"provider"`
	// The API path after `/v1/`, such as `database/creds/reader`.
	Path string `json:"path"`
	// The HTTP method. Default `GET`. Any but `GET`, `LIST` and `DELETE` sends parameters.
	Method string `json:"method,omitempty"`
	// The query of a `GET`.
	GetParameters map[string][]string `json:"getParameters,omitempty"`
	// The body of a write.
	Parameters *apiextensionsv1.JSON `json:"parameters,omitempty"`
	// The part of the answer whose keys are given: `Data` (default), `Auth`, or `Raw` for all of it.
	ResultType VaultResultType `json:"resultType,omitempty"`
	// Takes an empty answer for no data, not for an error.
	AllowEmptyResponse bool `json:"allowEmptyResponse,omitempty"`
	// How a request that fails for a passing reason is repeated.
	RetrySettings *v1.RetrySettings `json:"retrySettings,omitempty"`
}

// VaultResultType picks a part of Vault's answer.
// +kubebuilder:validation:Enum=Data;Auth;Raw
type VaultResultType string

// The parts of Vault's answer.
const (
	VaultResultData VaultResultType = "Data"
	VaultResultAuth VaultResultType = "Auth"
	VaultResultRaw  VaultResultType = "Raw"
)
