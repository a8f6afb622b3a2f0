package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SSHKey makes an SSH key pair, under the keys `privateKey` and `publicKey`.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type SSHKey struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The type and size of the key.
	Spec SSHKeySpec `json:"spec,omitempty"`
}

// SSHKeyList is a list of SSHKeys.
// +kubebuilder:object:root=true
type SSHKeyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SSHKey `json:"items"`
}

// Definition implements Generator.
func (g *SSHKey) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: SSHKeyKind, Generator: GeneratorSpec{SSHKeySpec: &g.Spec}}
}

// SSHKeySpec describes a key pair.
type SSHKeySpec struct {
	// `rsa` (the default), `ecdsa` or `ed25519`.
	// +kubebuilder:validation:Enum=rsa;ecdsa;ed25519
	KeyType string `json:"keyType,omitempty"`
	// The size in bits. For `rsa`, at least 1024, and by default 2048. For `ecdsa`, 384 or 521, and otherwise 256. `ed25519` has one size.
	// +kubebuilder:validation:Minimum=256
	// +kubebuilder:validation:Maximum=8192
	KeySize int `json:"keySize,omitempty"`
	// One line of text to put in both keys.
	Comment string `json:"comment,omitempty"`
}
