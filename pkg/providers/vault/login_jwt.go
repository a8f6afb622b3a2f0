package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

func jwtLogin(settings *v1.VaultJWTAuth, credentials providers.Credentials) (loginMethod, error) {
	method := loginMethod{path: cmp.Or(settings.Path, "jwt") + "/login"}
	switch account := settings.KubernetesServiceAccountToken; {
	case settings.SecretRef != nil:
		method.prove = proveByJWT(settings.Role, "secretRef", func(ctx context.Context) (string, error) {
			return providers.SecretToken(ctx, credentials, *settings.SecretRef)
		})
	case account != nil:
		audiences, lifetime := []string{"vault"}, accountTokenLifetime
		if account.Audiences != nil {
			audiences = *account.Audiences
		}
		if account.ExpirationSeconds != nil {
			lifetime = time.Duration(*account.ExpirationSeconds) * time.Second
		}
		method.prove = proveByJWT(settings.Role, "kubernetesServiceAccountToken", func(ctx context.Context) (string, error) {
			return credentials.Token(ctx, account.ServiceAccountRef, lifetime, audiences...)
		})
	default:
		return method, errors.New("needs secretRef or kubernetesServiceAccountToken")
	}
	return method, nil
}

// proveByJWT makes the body that several methods share. field is the setting that the token comes from.
func proveByJWT(role, field string, issue func(context.Context) (string, error)) func(context.Context) (proof, error) {
	return func(ctx context.Context) (proof, error) {
		jwt, err := issue(ctx)
		if err != nil {
			return proof{}, fmt.Errorf("%s: %w", field, err)
		}
		return jwtProof(role, jwt), nil
	}
}

func jwtProof(role, jwt string) proof {
	return proof{fields: map[string]string{"role": strings.TrimSpace(role), "jwt": jwt}, private: []string{jwt}}
}
