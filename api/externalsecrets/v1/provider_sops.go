package v1

// SOPSProvider reads from files encrypted with SOPS.
type SOPSProvider struct {
	// Where the encrypted files are.
	Source SOPSSource `json:"source"`

	// The Secret with the keys, laid out as for Flux: `*.agekey`, `*.asc`, `sops.vault-token`, `sops.aws-kms`, `sops.gcp-kms`
	// and `sops.azure-kv`. It can be left out where the store may use the controller's own identity.
	KeysRef *SOPSSecretSelector `json:"keysRef,omitempty"`

	// The Vault servers that may receive a token, such as `https://vault.example.com:8200`.
	// A file's transit key at any other address is not used.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=2048
	// +kubebuilder:validation:items:Pattern=`^https?://`
	VaultAddresses []string `json:"vaultAddresses,omitempty"`
}

// SOPSSource names exactly one object that holds encrypted files.
// +kubebuilder:validation:XValidation:rule="[has(self.configMap), has(self.secret), has(self.flux)].exists_one(set, set)",message="exactly one of configMap, secret and flux must be set"
type SOPSSource struct {
	// A ConfigMap in which each key is a file.
	ConfigMap *SOPSConfigMapSelector `json:"configMap,omitempty"`

	// A Secret in which each key is a file.
	Secret *SOPSSecretSelector `json:"secret,omitempty"`

	// A Flux source, whose artifact holds the files.
	Flux *SOPSFluxSelector `json:"flux,omitempty"`
}

// SOPSFluxSelector names a folder in the artifact of a Flux source.
type SOPSFluxSelector struct {
	// `GitRepository`, `OCIRepository`, `Bucket` or `ExternalArtifact`.
	// +kubebuilder:validation:Enum=GitRepository;OCIRepository;Bucket;ExternalArtifact
	Kind string `json:"kind"`
	// The source's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The source's namespace. A SecretStore can name only its own. A ClusterSecretStore must name one.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
	// The folder that files are named from. No file outside it can be read. The default is the artifact's root.
	// +kubebuilder:validation:MaxLength=4096
	Path string `json:"path,omitempty"`
}

// Reference implements Referrer.
func (s SOPSFluxSelector) Reference() ObjectReference {
	return ObjectReference{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
}

// SOPSConfigMapSelector names a whole ConfigMap.
type SOPSConfigMapSelector struct {
	// The ConfigMap's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The ConfigMap's namespace. A SecretStore can name only its own. A ClusterSecretStore must name one.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// Reference implements Referrer.
func (s SOPSConfigMapSelector) Reference() ObjectReference {
	return ObjectReference{Kind: ConfigMapKind, Namespace: s.Namespace, Name: s.Name}
}

// SOPSSecretSelector names a whole Secret.
type SOPSSecretSelector struct {
	// The Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The Secret's namespace. A SecretStore can name only its own. A ClusterSecretStore must name one.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// Reference implements Referrer.
func (s SOPSSecretSelector) Reference() ObjectReference {
	return ObjectReference{Kind: SecretKind, Namespace: s.Namespace, Name: s.Name}
}
