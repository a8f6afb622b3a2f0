// Package awstoken has the ECRAuthorizationToken and STSSessionToken generators.
package awstoken

import (
	"context"
	"strconv"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/internal/secrets/generators"
)

// lifetime is that of a registry's token, and of a session by default.
const lifetime = 12 * time.Hour

// login is the part of the settings that both kinds have.
type login struct {
	region, role string
	auth         v1.AWSAuth
}

func (l login) describe(service string, lasts time.Duration, keys ...string) generators.Description {
	return generators.Description{
		Together: keys, Lifetime: lasts, Service: service,
		Login: &v1.SecretStoreSpec{Provider: v1.Provider{AWS: &v1.AWSProvider{Service: v1.AWSSecretsManager, Region: l.region, Role: l.role, Auth: l.auth}}},
		Check: func(ctx context.Context, caller generators.Caller) error {
			_, err := l.open(ctx, caller)
			return err
		},
	}
}

// open sends no request.
func (l login) open(ctx context.Context, caller generators.Caller) (*awsauth.Session, error) {
	settings := awsauth.Settings{Field: "spec", AuthField: "auth", Region: l.region, Auth: l.auth}
	if l.role != "" {
		settings.Roles = []awsauth.Role{{Field: "role", ARN: l.role}}
	}
	session, err := awsauth.NewSession(ctx, caller.Credentials, settings)
	return session, generators.RenameFields(err, "spec.region", "region")
}

func unixSeconds(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) }
