package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Password makes random passwords.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=external-secrets;external-secrets-generators
type Password struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What a password is made of.
	Spec PasswordSpec `json:"spec,omitempty"`
}

// PasswordList is a list of Passwords.
// +kubebuilder:object:root=true
type PasswordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Password `json:"items"`
}

// Definition implements Generator.
func (g *Password) Definition() ClusterGeneratorSpec {
	return ClusterGeneratorSpec{Kind: PasswordKind, Generator: GeneratorSpec{PasswordSpec: &g.Spec}}
}

// PasswordSpec says what a password is made of.
type PasswordSpec struct {
	// The number of characters, before any encoding. Default 24, and at most 4096.
	Length int32 `json:"length,omitempty"`
	// How many are digits. By default, a quarter.
	Digits *int32 `json:"digits,omitempty"`
	// How many are symbols. By default, a quarter.
	Symbols *int32 `json:"symbols,omitempty"`
	// The symbols to choose from. By default, all of ASCII but the apostrophe and the semicolon.
	SymbolCharacters string `json:"symbolCharacters,omitempty"`
	// Leaves out capital letters.
	NoUpper bool `json:"noUpper,omitempty"`
	// Lets a character occur more than once.
	AllowRepeat bool `json:"allowRepeat,omitempty"`
	// How the password is encoded: `raw` (default), `base64`, `base64url`, `base32` or `hex`.
	// +kubebuilder:validation:Enum=raw;base64;base64url;base32;hex
	Encoding string `json:"encoding,omitempty"`
	// The keys to give, each with a password of its own. By default, `password`.
	SecretKeys []string `json:"secretKeys,omitempty"`
}
