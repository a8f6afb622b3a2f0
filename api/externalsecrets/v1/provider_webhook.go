package v1

// WebhookProvider reads each value with one HTTP request.
// Its templates see `.remoteRef.key`, `.property`, `.version` and `.namespace`, and the Secrets in `secrets`.
type WebhookProvider struct {
	// The URL, as a template. The values under `.remoteRef` are escaped in it, and cannot change its host.
	URL string `json:"url"`
	// The HTTP method. The default is `GET`.
	Method string `json:"method,omitempty"`
	// The request's headers. Each value is a template.
	Headers map[string]string `json:"headers,omitempty"`
	// The request's body, as a template.
	Body string `json:"body,omitempty"`
	// The longest that a request may take. The default, and the most, is `30s`.
	Timeout Duration `json:"timeout,omitempty"`
	// Where the answer holds the value. By default the whole answer is the value.
	Result *WebhookResult `json:"result,omitempty"`

	// Secrets for the templates. Each needs the label `external-secrets.io/type: webhook`.
	Secrets []WebhookSecret `json:"secrets,omitempty"`
	// An authentication protocol that a header cannot express.
	Auth *WebhookAuth `json:"auth,omitempty"`

	// The PEM certificates to trust, in base64. By default, those of `caProvider`, or else the system's.
	CABundle []byte `json:"caBundle,omitempty"`
	// An object that holds the PEM certificates to trust.
	CAProvider *CAProvider `json:"caProvider,omitempty"`
}

// WebhookResult locates the value in an answer.
type WebhookResult struct {
	// A JSONPath, as a template, such as `$.data.value`.
	JSONPath string `json:"jsonPath,omitempty"`
}

// WebhookSecret gives a Secret to a webhook store's templates.
type WebhookSecret struct {
	// The Secret's name in templates, which read its keys as `.<name>.<key>`.
	Name string `json:"name"`
	// The Secret. All of its keys can be read, whatever `key` says.
	SecretRef SecretKeySelector `json:"secretRef"`
}

// WebhookAuth holds exactly one authentication protocol.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type WebhookAuth struct {
	// NTLM version 2.
	NTLM *WebhookNTLMAuth `json:"ntlm,omitempty"`
}

// WebhookNTLMAuth holds the credentials for NTLM. Their Secrets need the label `external-secrets.io/type: webhook`.
type WebhookNTLMAuth struct {
	// The user's name, as `user`, `DOMAIN\user` or `user@domain`.
	UsernameSecret SecretKeySelector `json:"usernameSecret"`
	// The user's password.
	PasswordSecret SecretKeySelector `json:"passwordSecret"`
}
