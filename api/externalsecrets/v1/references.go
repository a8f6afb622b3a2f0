package v1

// The core kinds that this API refers to.
const (
	SecretKind         = "Secret"
	ConfigMapKind      = "ConfigMap"
	ServiceAccountKind = "ServiceAccount"
)

// ObjectReference identifies an object that a store or an ExternalSecret depends on.
// +kubebuilder:object:generate=false
type ObjectReference struct {
	Kind, Namespace, Name string
}

// String gives the kind, namespace and name, for messages.
func (r ObjectReference) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Referrer is a part of a provider's settings that names an object. Every such part must be one:
// that is how its namespace is checked, and how a change to the object is noticed.
// +kubebuilder:object:generate=false
type Referrer interface {
	// Reference is the object as written, so its namespace may be empty.
	Reference() ObjectReference
}

// SecretKeySelector names a key of a Secret.
type SecretKeySelector struct {
	// The Secret's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
	// The Secret's namespace. A SecretStore can name only its own. On a ClusterSecretStore the default is the ExternalSecret's.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
	// The key in the Secret.
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// Reference implements Referrer.
func (s SecretKeySelector) Reference() ObjectReference {
	return ObjectReference{Kind: SecretKind, Namespace: s.Namespace, Name: s.Name}
}

// ServiceAccountSelector names a ServiceAccount whose token is used to log in.
type ServiceAccountSelector struct {
	// The ServiceAccount's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The ServiceAccount's namespace. A SecretStore can name only its own. On a ClusterSecretStore the default is the ExternalSecret's.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
	// The token's audiences, beside any that the provider needs.
	Audiences []string `json:"audiences,omitempty"`
}

// Reference implements Referrer.
func (s ServiceAccountSelector) Reference() ObjectReference {
	return ObjectReference{Kind: ServiceAccountKind, Namespace: s.Namespace, Name: s.Name}
}

// CAProvider names an object that holds PEM certificates to trust.
type CAProvider struct {
	// `Secret` or `ConfigMap`.
	// +kubebuilder:validation:Enum=Secret;ConfigMap
	Type string `json:"type"`
	// The object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The key that holds the certificates.
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
	// The object's namespace. A SecretStore can name only its own. On a ClusterSecretStore the default is the ExternalSecret's.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// Reference implements Referrer.
func (p CAProvider) Reference() ObjectReference {
	return ObjectReference{Kind: p.Type, Namespace: p.Namespace, Name: p.Name}
}
