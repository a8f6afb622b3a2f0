package vault

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/vault/api"

	"inlay.dev/inlay/pkg/providers"
)

// loginMethod is one way to get a token. Each has a file, and a case in chooseLogin.
type loginMethod struct {
	// field is the spec path of the method's settings.
	field string
	// path is where to log in, below auth/.
	path string
	// prove makes the body of one login. Its errors start with the name of a field of the method.
	prove func(ctx context.Context) (proof, error)
	// keyPair, if set, is the connection's client certificate.
	keyPair *keyPair
	// token is used as it is by a method that has no prove.
	token string
}

type proof struct {
	fields map[string]string
	// private lists the credentials among fields, which an error must not repeat.
	private []string
	// user is set by the methods whose users Vault locks out after refusals.
	user string
	// hint is added to Vault's refusal.
	hint string
}

func (m loginMethod) isStatic() bool { return m.prove == nil }

// chooseLogin takes the first method that is set. One that fails is not followed by the next.
func chooseLogin(ctx context.Context, access access) (loginMethod, error) {
	auth, credentials := access.settings.Auth, access.credentials
	field := access.field + ".auth"
	var method loginMethod
	var err error
	switch {
	case auth == nil:
		// Even without a token, a Vault Proxy beside the controller would lend its own.
		if err = credentials.Ambient(); err != nil {
			err = fmt.Errorf("is not set, and %w", err)
		}
		method.token = strings.TrimSpace(cmp.Or(os.Getenv(access.tokenVariable), os.Getenv(api.EnvVaultToken)))
	case auth.TokenSecretRef != nil:
		field += ".tokenSecretRef"
		method.token, err = providers.SecretToken(ctx, credentials, *auth.TokenSecretRef)
	case auth.AppRole != nil:
		field += ".appRole"
		method, err = appRoleLogin(auth.AppRole, credentials)
	case auth.Kubernetes != nil:
		field += ".kubernetes"
		method, err = kubernetesLogin(auth.Kubernetes, credentials)
	case auth.LDAP != nil:
		field += ".ldap"
		method, err = passwordLogin(auth.LDAP, "ldap", credentials)
	case auth.UserPass != nil:
		field += ".userPass"
		method, err = passwordLogin(auth.UserPass, "userpass", credentials)
	case auth.JWT != nil:
		field += ".jwt"
		method, err = jwtLogin(auth.JWT, credentials)
	case auth.Cert != nil:
		field += ".cert"
		method = certLogin(auth.Cert)
	case auth.IAM != nil:
		field += ".iam"
		if method, err = iamLogin(ctx, access, field); err != nil {
			return method, err
		}
	case auth.GCP != nil:
		field += ".gcp"
		method, err = gcpLogin(ctx, auth.GCP, access.settings.Server, credentials)
	default:
		return method, fmt.Errorf("%s: names no login method", field)
	}
	if err = cmp.Or(err, checkPath(method.path)); err != nil {
		return method, fmt.Errorf("%s: %w", field, err)
	}
	method.field = field
	return method, nil
}
