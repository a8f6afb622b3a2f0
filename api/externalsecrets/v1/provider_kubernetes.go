package v1

// KubernetesProvider reads the Secrets of one namespace, in this cluster or another.
type KubernetesProvider struct {
	// The API server. `authRef` names its own.
	Server KubernetesServer `json:"server,omitempty,omitzero"`
	// The namespace that holds the Secrets. By default, `default`.
	// +kubebuilder:validation:MaxLength=63
	RemoteNamespace string `json:"remoteNamespace,omitempty"`
	// How to log in to `server`.
	Auth *KubernetesAuth `json:"auth,omitempty"`
	// A Secret that holds a kubeconfig. It wins over `server` and `auth`, and may not run a program or name a file.
	AuthRef *SecretKeySelector `json:"authRef,omitempty"`
}

// KubernetesServer is the address of an API server, and the certificates that vouch for it.
type KubernetesServer struct {
	// The server's URL or host. By default, `kubernetes.default`.
	URL string `json:"url,omitempty"`
	// The PEM certificates to trust, in base64. By default, those of `caProvider`, or else the system's.
	CABundle []byte `json:"caBundle,omitempty"`
	// An object that holds the PEM certificates to trust.
	CAProvider *CAProvider `json:"caProvider,omitempty"`
}

// KubernetesAuth names exactly one way to log in to an API server.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type KubernetesAuth struct {
	// A bearer token.
	Token *KubernetesTokenAuth `json:"token,omitempty"`
	// A TLS client certificate.
	Cert *KubernetesCertAuth `json:"cert,omitempty"`
	// A ServiceAccount of this cluster, of which short-lived tokens are requested.
	ServiceAccount *ServiceAccountSelector `json:"serviceAccount,omitempty"`
}

// KubernetesTokenAuth is a login with a bearer token.
type KubernetesTokenAuth struct {
	// A Secret that holds the token.
	BearerToken SecretKeySelector `json:"bearerToken,omitempty,omitzero"`
}

// KubernetesCertAuth is a login with a TLS client certificate.
type KubernetesCertAuth struct {
	// A Secret that holds the PEM certificate.
	ClientCert SecretKeySelector `json:"clientCert,omitempty,omitzero"`
	// A Secret that holds its PEM private key.
	ClientKey SecretKeySelector `json:"clientKey,omitempty,omitzero"`
}
