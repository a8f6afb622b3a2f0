package vault

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// accountTokenLifetime is the shortest that the API server grants.
const accountTokenLifetime = 10 * time.Minute

var podTokenFile = "/var/run/secrets/kubernetes.io/serviceaccount/token"

func kubernetesLogin(settings *v1.VaultKubernetesAuth, credentials providers.Credentials) (loginMethod, error) {
	method := loginMethod{path: cmp.Or(settings.MountPath, "kubernetes") + "/login"}
	switch {
	case settings.ServiceAccountRef != nil:
		method.prove = proveByJWT(settings.Role, "serviceAccountRef", func(ctx context.Context) (string, error) {
			return credentials.Token(ctx, *settings.ServiceAccountRef, accountTokenLifetime)
		})
	case settings.SecretRef != nil:
		method.prove = proveByJWT(settings.Role, "secretRef", func(ctx context.Context) (string, error) {
			return providers.SecretToken(ctx, credentials, withDefaultKey(*settings.SecretRef, "token"))
		})
	default:
		if err := credentials.Ambient(); err != nil {
			return method, fmt.Errorf("has neither serviceAccountRef nor secretRef, and %w", err)
		}
		method.prove = proveByJWT(settings.Role, "serviceAccountRef", readPodToken)
	}
	return method, nil
}

// readPodToken runs for each login, because the kubelet replaces the token.
func readPodToken(context.Context) (string, error) {
	token, err := os.ReadFile(podTokenFile)
	if err != nil {
		return "", fmt.Errorf("is not set, and the controller has no token of its own: %w", err)
	}
	return strings.TrimSpace(string(token)), nil
}
