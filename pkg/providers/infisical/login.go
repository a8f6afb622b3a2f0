package infisical

import (
	"cmp"
	"context"
	"fmt"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// loginMethod is one way to get a token.
type loginMethod struct {
	// field is the spec path of the method's settings, and name its name in the API's path.
	field, name string
	identity    string
	prove       prover
	// token is used as it is by a method that has no prove.
	token string
}

type prover func(context.Context) (proof, error)

// proof is the body of a login. Each method sets a few fields.
type proof struct {
	IdentityID       string `json:"identityId,omitempty"`
	OrganizationSlug string `json:"organizationSlug,omitempty"`

	ClientID     string `json:"clientId,omitempty"`
	ClientSecret string `json:"clientSecret,omitempty"`
	JWT          string `json:"jwt,omitempty"`
	Username     string `json:"username,omitempty"`
	Password     string `json:"password,omitempty"`

	AWSMethod  string `json:"iamHttpRequestMethod,omitempty"`
	AWSBody    string `json:"iamRequestBody,omitempty"`
	AWSHeaders string `json:"iamRequestHeaders,omitempty"`

	OCIUser    string            `json:"userOcid,omitempty"`
	OCIHeaders map[string]string `json:"headers,omitempty"`
}

func (p proof) private() []string {
	return []string{p.ClientSecret, p.JWT, p.Password, p.AWSHeaders, p.OCIHeaders["authorization"]}
}

func fixed(given proof) prover { return func(context.Context) (proof, error) { return given, nil } }

// chooseLogin takes the first method that is set. It reads Secrets, and no file.
func chooseLogin(ctx context.Context, auth v1.InfisicalAuth, credentials providers.Credentials) (loginMethod, error) {
	var m loginMethod
	var identity *v1.InfisicalIdentity
	r := &secretReader{ctx: ctx, credentials: credentials}
	ambient := false
	switch {
	case auth.Universal != nil:
		m.field, m.name = "universal", "universal"
		m.prove = fixed(proof{ClientID: r.line("clientId", auth.Universal.ClientID), ClientSecret: r.line("clientSecret", auth.Universal.ClientSecret)})
	case auth.Azure != nil:
		m.field, m.name, identity, ambient = "azure", "azure", &auth.Azure.InfisicalIdentity, true
		m.prove = proveAzure(r.lineOr("resource", auth.Azure.Resource, azureResource))
	case auth.GCPIDToken != nil:
		m.field, m.name, identity, ambient = "gcpIdToken", "gcp", auth.GCPIDToken, true
		m.prove = proveGCPMachine(r.line("identityId", identity.IdentityID))
	case auth.GCPIAM != nil:
		m.field, m.name, identity, ambient = "gcpIam", "gcp", &auth.GCPIAM.InfisicalIdentity, true
		m.prove = proveGCPKey(r.line("identityId", identity.IdentityID), r.line("serviceAccountKeyFilePath", auth.GCPIAM.ServiceAccountKeyFilePath))
	case auth.JWT != nil:
		m.field, m.name, identity = "jwt", "jwt", &auth.JWT.InfisicalIdentity
		m.prove = fixed(proof{JWT: r.line("jwt", auth.JWT.JWT)})
	case auth.LDAP != nil:
		m.field, m.name, identity = "ldap", "ldap", &auth.LDAP.InfisicalIdentity
		m.prove = fixed(proof{Username: r.line("ldapUsername", auth.LDAP.LDAPUsername), Password: r.text("ldapPassword", auth.LDAP.LDAPPassword)})
	case auth.OCI != nil:
		m.field, m.name, identity = "oci", "oci", &auth.OCI.InfisicalIdentity
		m.prove = proveOCI(r, auth.OCI)
	case auth.Kubernetes != nil:
		m.field, m.name, identity, ambient = "kubernetes", "kubernetes", &auth.Kubernetes.InfisicalIdentity, true
		m.prove = proveByFile(r.lineOr("serviceAccountTokenPath", auth.Kubernetes.ServiceAccountTokenPath, podTokenFile))
	case auth.AWS != nil:
		m.field, m.name, identity, ambient = "aws", "aws", auth.AWS, true
		m.prove = proveAWS(credentials)
	case auth.Token != nil:
		m.field, m.token = "token", r.line("accessToken", auth.Token.AccessToken)
	default:
		return m, fmt.Errorf("%s.auth: names no login method", settingsPath)
	}
	m.field = settingsPath + ".auth." + m.field + "AuthCredentials"
	if err := credentials.Ambient(); ambient && err != nil {
		return m, fmt.Errorf("%s: %w", m.field, err)
	}
	if identity != nil {
		m.identity = r.line("identityId", identity.IdentityID)
	}
	if r.err != nil {
		return m, fmt.Errorf("%s.%w", m.field, r.err)
	}
	return m, nil
}

// secretReader reads a method's Secrets during one Open, and keeps the first failure.
type secretReader struct {
	ctx         context.Context
	credentials providers.Credentials
	err         error
}

func (r *secretReader) fail(field string, err error) {
	if err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("%s: %w", field, err))
	}
}

func (r *secretReader) text(field string, selector v1.SecretKeySelector) string {
	value, err := providers.SecretValue(r.ctx, r.credentials, selector)
	r.fail(field, err)
	return value
}

func (r *secretReader) line(field string, selector v1.SecretKeySelector) string {
	value, err := providers.SecretToken(r.ctx, r.credentials, selector)
	r.fail(field, err)
	return value
}

func (r *secretReader) lineOr(field string, selector v1.SecretKeySelector, fallback string) string {
	if selector.Name == "" {
		return fallback
	}
	return r.line(field, selector)
}
