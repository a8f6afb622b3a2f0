// Package gcr is the GCRAccessToken generator.
package gcr

import (
	"context"
	"errors"
	"strconv"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/gcpauth"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

const (
	usernameKey, passwordKey, expiryKey = "username", "password", "expiry"
	// username tells a registry that the password is an access token.
	username = "oauth2accesstoken"

	fullLifetime, shortLifetime = time.Hour, 15 * time.Minute
)

// Generator implements generators.Generator.
type Generator struct{}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.GCRAccessToken{} }

// Describe implements generators.Generator.
func (Generator) Describe(settings v1alpha1.GeneratorSpec) (generators.Description, error) {
	spec := settings.GCRAccessTokenSpec
	if spec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	return generators.Description{
		Together: []string{usernameKey, passwordKey, expiryKey}, Lifetime: lifetime(spec.Auth), Service: "GCP/IAM",
		Login: &v1.SecretStoreSpec{Provider: v1.Provider{GCPSM: &v1.GCPSMProvider{ProjectID: spec.ProjectID, Auth: spec.Auth}}},
		Check: func(ctx context.Context, caller generators.Caller) error {
			_, _, err := open(ctx, spec, caller)
			return err
		},
	}, nil
}

// lifetime is short for a federated token, which ends with its proof, and for a machine's, which may be from a cache.
func lifetime(auth v1.GCPAuth) time.Duration {
	if federation := auth.WorkloadIdentityFederation; auth.SecretRef != nil || auth.WorkloadIdentity != nil || federation != nil && federation.GCPServiceAccountEmail != "" {
		return fullLifetime
	}
	return shortLifetime
}

// Generate implements generators.Generator.
func (Generator) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (none providers.Generated, _ error) {
	spec := settings.GCRAccessTokenSpec
	identity, connections, err := open(ctx, spec, caller)
	if err != nil {
		return none, err
	}
	defer connections.CloseIdleConnections()
	token, until, err := identity.ExpiringToken(ctx)
	switch {
	case err != nil:
		return none, err
	case token == "":
		return none, errors.New("auth: Google's answer has no token")
	case until.IsZero():
		until = time.Now().Add(lifetime(spec.Auth))
	}
	return generators.Token(map[string]string{usernameKey: username, passwordKey: token, expiryKey: strconv.FormatInt(until.Unix(), 10)}, until, 0)
}

// open sends no request.
func open(ctx context.Context, spec *v1alpha1.GCRAccessTokenSpec, caller generators.Caller) (*gcpauth.Identity, storehttp.Client, error) {
	auth := spec.Auth.DeepCopy()
	// The hosts are Google's or the machine's own, but for those that a credential configuration names.
	var options storehttp.Options
	if federation := auth.WorkloadIdentityFederation; federation != nil && federation.CredConfig != nil {
		// It is read from the caller's namespace whichever it names, so it must be judged as a tenant's file.
		federation.CredConfig.Namespace, options = "", caller.HTTPOptions()
	}
	connections, err := storehttp.New(options)
	if err != nil {
		return nil, connections, err
	}
	identity, err := gcpauth.NewIdentity(ctx, *auth, gcpauth.Access{Field: "auth", Credentials: caller.Credentials, Client: connections.Client, ClusterStore: !caller.Namespaced()})
	return identity, connections, generators.RenameFields(err, "needs a namespace: a ConfigMap of the store's users", "a ConfigMap of a ClusterGenerator's users")
}
