package vault

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/gcpauth"
	"inlay.dev/inlay/pkg/providers"
)

// gcpProofLifetime is within the 15 minutes that a role allows by default.
const gcpProofLifetime = 10 * time.Minute

func gcpLogin(ctx context.Context, settings *v1.VaultGCPAuth, server string, credentials providers.Credentials) (loginMethod, error) {
	method := loginMethod{path: cmp.Or(settings.Path, "gcp") + "/login"}
	audience := "vault/" + strings.TrimSpace(settings.Role)
	if settings.SecretRef == nil && settings.WorkloadIdentity == nil {
		if err := credentials.Ambient(); err != nil {
			return method, fmt.Errorf("has neither secretRef nor workloadIdentity, and %w", err)
		}
		method.prove = proveByJWT(settings.Role, "secretRef", func(ctx context.Context) (string, error) {
			jwt, err := gcpauth.MachineJWT(ctx, strings.TrimSuffix(server, "/")+"/"+audience)
			if err != nil {
				return "", fmt.Errorf("is not set, and the controller's machine gives no token: %w", err)
			}
			return jwt, nil
		})
		return method, nil
	}

	client := providers.HTTPClient(nil)
	identity, err := gcpauth.NewIdentity(ctx, v1.GCPAuth{SecretRef: settings.SecretRef, WorkloadIdentity: settings.WorkloadIdentity},
		gcpauth.Access{Credentials: credentials, Client: client})
	if err != nil {
		return method, err
	}
	method.prove = func(ctx context.Context) (proof, error) {
		// Logins are far apart, and nothing else would close these.
		defer client.CloseIdleConnections()
		jwt, err := identity.SignJWT(ctx, audience, gcpProofLifetime)
		return jwtProof(settings.Role, jwt), err
	}
	return method, nil
}
