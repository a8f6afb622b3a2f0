package v1

import (
	"cmp"
	"path"
	"strings"
)

// InfisicalProvider reaches one environment of an Infisical project.
type InfisicalProvider struct {
	// Infisical's URL, with or without `/api`. By default, `https://app.infisical.com/api`.
	HostAPI string `json:"hostAPI,omitempty"`
	// Where the secrets are.
	SecretsScope InfisicalScope `json:"secretsScope"`
	// How to log in.
	Auth InfisicalAuth `json:"auth"`

	// The PEM certificates to trust, in base64. By default, those of `caProvider`, or else the system's.
	CABundle []byte `json:"caBundle,omitempty"`
	// An object that holds the PEM certificates to trust.
	CAProvider *CAProvider `json:"caProvider,omitempty"`
}

// Address is the URL of the API, in one spelling.
func (p *InfisicalProvider) Address() string {
	host := strings.TrimRight(cmp.Or(strings.TrimSpace(p.HostAPI), "https://app.infisical.com"), "/")
	// A host may be named api too.
	if strings.HasSuffix(host, "/api") && !strings.HasSuffix(host, "//api") {
		return host
	}
	return host + "/api"
}

// InfisicalScope is a folder in an environment.
type InfisicalScope struct {
	// The project's slug.
	ProjectSlug string `json:"projectSlug"`
	// The environment's slug, such as `prod`.
	EnvironmentSlug string `json:"environmentSlug"`
	// The slug of the sub-organization to log in to.
	OrganizationSlug string `json:"organizationSlug,omitempty"`
	// The folder of `find`, and of keys that do not start with a slash. By default, `/`.
	SecretsPath string `json:"secretsPath,omitempty"`
	// Makes `find` include the folders below.
	Recursive bool `json:"recursive,omitempty"`
	// Whether Infisical replaces references such as `${NAME}` in values. By default, true.
	ExpandSecretReferences *bool `json:"expandSecretReferences,omitempty"`
}

// Folder is SecretsPath, in one spelling.
func (s *InfisicalScope) Folder() string { return path.Join("/", s.SecretsPath) }

// InfisicalAuth says how to log in as a machine identity. Of several methods the first is used, in the order
// universal, azure, gcpIdToken, gcpIam, jwt, ldap, oci, kubernetes, aws, token.
type InfisicalAuth struct {
	// Logs in with a client ID and secret.
	Universal *InfisicalUniversalAuth `json:"universalAuthCredentials,omitempty"`
	// Logs in with the controller's managed identity at Azure.
	Azure *InfisicalAzureAuth `json:"azureAuthCredentials,omitempty"`
	// Logs in with an ID token of the controller's Google identity.
	GCPIDToken *InfisicalIdentity `json:"gcpIdTokenAuthCredentials,omitempty"`
	// Logs in with a Google service account's key, from a file of the controller.
	GCPIAM *InfisicalGCPIAMAuth `json:"gcpIamAuthCredentials,omitempty"`
	// Logs in with a signed token.
	JWT *InfisicalJWTAuth `json:"jwtAuthCredentials,omitempty"`
	// Logs in as a user of an LDAP directory.
	LDAP *InfisicalLDAPAuth `json:"ldapAuthCredentials,omitempty"`
	// Logs in with the API key of an Oracle Cloud user.
	OCI *InfisicalOCIAuth `json:"ociAuthCredentials,omitempty"`
	// Logs in with a ServiceAccount token, from a file of the controller.
	Kubernetes *InfisicalKubernetesAuth `json:"kubernetesAuthCredentials,omitempty"`
	// Logs in with the controller's AWS identity.
	AWS *InfisicalIdentity `json:"awsAuthCredentials,omitempty"`
	// An access token. It is used as it is, and never renewed or revoked.
	Token *InfisicalTokenAuth `json:"tokenAuthCredentials,omitempty"`
}
