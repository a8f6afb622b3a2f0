package v1

// VaultKVVersion is the version of a KV secrets engine.
// +kubebuilder:validation:Enum=v1;v2
type VaultKVVersion string

const (
	// VaultKVv1 keeps one value of each secret.
	VaultKVv1 VaultKVVersion = "v1"
	// VaultKVv2 keeps versions and metadata.
	VaultKVv2 VaultKVVersion = "v2"
)

// VaultProvider reads from a Vault KV engine.
type VaultProvider struct {
	// Vault's URL, such as `https://vault.example.com:8200`.
	Server string `json:"server"`
	// Where the engine is mounted, such as `secret`. Keys cannot leave it. Without it, each key starts with its mount.
	Path string `json:"path,omitempty"`
	// The engine's version: `v1` or `v2` (the default).
	Version VaultKVVersion `json:"version,omitempty"`
	// The Vault namespace that holds the engine.
	Namespace string `json:"namespace,omitempty"`
	// How to log in. Without it, the controller's `VAULT_TOKEN` or a Vault Proxy's token is used, where the controller's own identity is allowed.
	Auth *VaultAuth `json:"auth,omitempty"`

	// The PEM certificates to trust, in base64. By default, those of `caProvider`, or else the system's.
	CABundle []byte `json:"caBundle,omitempty"`
	// An object that holds the PEM certificates to trust.
	CAProvider *CAProvider `json:"caProvider,omitempty"`
	// A client certificate, for a listener that requires one. To log in with a certificate, use `auth.cert`.
	TLS *VaultClientTLS `json:"tls,omitempty"`
	// HTTP headers to send with every request.
	Headers map[string]string `json:"headers,omitempty"`

	// Makes a replicated Vault answer only once it has caught up with the store's login.
	ReadYourWrites bool `json:"readYourWrites,omitempty"`
	// With `readYourWrites`, makes a node that has not caught up forward the request to the active one.
	ForwardInconsistent bool `json:"forwardInconsistent,omitempty"`
	// Settings for writing to Vault. They are kept, and have no effect on reading.
	CheckAndSet *VaultCheckAndSet `json:"checkAndSet,omitempty"`
}

// VaultClientTLS is the certificate that the store shows to Vault's listener.
type VaultClientTLS struct {
	// The PEM certificate. The default key is `tls.crt`.
	CertSecretRef *SecretKeySelector `json:"certSecretRef,omitempty"`
	// Its PEM private key. The default key is `tls.key`.
	KeySecretRef *SecretKeySelector `json:"keySecretRef,omitempty"`
}

// VaultCheckAndSet holds the settings for writing to a KV v2 engine.
type VaultCheckAndSet struct {
	// Whether a write must name the version that it replaces.
	Required bool `json:"required,omitempty"`
}
