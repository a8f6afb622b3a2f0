// Package gcpauth logs in to Google Cloud, for Secret Manager, for Vault's gcp method and for SOPS.
package gcpauth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"cloud.google.com/go/auth"
	googlecredentials "cloud.google.com/go/auth/credentials"
	"golang.org/x/sync/semaphore"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const platformScope = "https://www.googleapis.com/auth/cloud-platform"

// Logger is for Google's libraries. At the level that an environment variable can set, they log tokens and plaintext.
var Logger = slog.New(slog.DiscardHandler)

// Access is what a login may use.
type Access struct {
	// Field is the spec path of the login's settings, or empty. Errors start with it and the name of the method.
	Field       string
	Credentials providers.Credentials
	Client      *http.Client
	// ClusterStore means that a reference with no namespace names an object of whichever tenant uses the store.
	ClusterStore bool
}

// Identity gives access tokens, and keeps each until shortly before it expires. It is safe for concurrent use.
type Identity struct {
	method
	client *http.Client
	// turn makes syncs share a login. Unlike the library's own lock, it lets a waiter give up.
	turn   *semaphore.Weighted
	tokens auth.TokenProvider
	// refused is set when a service no longer accepts the token.
	refused atomic.Bool
}

// method is one way to log in.
type method struct {
	field string
	// account is the address of the Google service account, if there is one.
	account string
	// start may use the network, so it runs on first use.
	start func(ctx context.Context) (auth.TokenProvider, error)
	// project, if set, gives the project in which the cluster runs.
	project func(ctx context.Context) (string, error)
}

// NewIdentity takes the first method that is set. It reads the objects that the method names, and sends no request.
func NewIdentity(ctx context.Context, settings v1.GCPAuth, access Access) (*Identity, error) {
	client := *access.Client
	client.Transport = statusChecker{client.Transport}
	access.Client = &client

	var chosen method
	var err error
	switch {
	case settings.SecretRef != nil:
		access.Field += ".secretRef.secretAccessKeySecretRef"
		chosen, err = keyMethod(ctx, settings.SecretRef.SecretAccessKeySecretRef, access)
	case settings.WorkloadIdentity != nil:
		access.Field += ".workloadIdentity"
		chosen, err = workloadMethod(ctx, settings.WorkloadIdentity, access)
	case settings.WorkloadIdentityFederation != nil:
		access.Field += ".workloadIdentityFederation"
		chosen, err = federationMethod(ctx, settings.WorkloadIdentityFederation, access)
	default:
		chosen, err = defaultMethod(access)
	}
	if chosen.field = strings.TrimPrefix(access.Field, "."); err != nil {
		return nil, fmt.Errorf("%s: %w", chosen.field, err)
	}
	return &Identity{method: chosen, client: access.Client, turn: semaphore.NewWeighted(1)}, nil
}

func keyMethod(ctx context.Context, selector v1.SecretKeySelector, access Access) (method, error) {
	file, err := providers.SecretValue(ctx, access.Credentials, selector)
	if err != nil {
		return method{}, err
	}
	key, err := ParseKey([]byte(file))
	return method{account: key.Email, start: func(context.Context) (auth.TokenProvider, error) {
		return key.Tokens(access.Client, platformScope)
	}}, err
}

func defaultMethod(access Access) (method, error) {
	if err := access.Credentials.Ambient(); err != nil {
		return method{}, fmt.Errorf("names no login method, and %w", err)
	}
	return method{start: func(context.Context) (auth.TokenProvider, error) {
		return googlecredentials.DetectDefault(&googlecredentials.DetectOptions{Scopes: []string{platformScope}, Client: access.Client, Logger: Logger})
	}}, nil
}

// Token gives a valid access token.
func (i *Identity) Token(ctx context.Context) (string, error) {
	token, _, err := i.ExpiringToken(ctx)
	return token, err
}

// ExpiringToken gives a valid access token, and its end if Google has stated one.
func (i *Identity) ExpiringToken(ctx context.Context) (string, time.Time, error) {
	token, err := i.token(ctx)
	if err != nil {
		return "", time.Time{}, storehttp.LoginFailure(fmt.Sprintf("%s: logging in: %s", i.field, storehttp.Cause(err)), err)
	}
	return token.Value, token.Expiry, nil
}

func (i *Identity) token(ctx context.Context) (*auth.Token, error) {
	if err := i.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer i.turn.Release(1)
	if i.refused.Swap(false) {
		i.tokens = nil
	}
	if i.tokens == nil {
		tokens, err := i.start(ctx)
		if err != nil {
			return nil, err
		}
		i.tokens = auth.NewCachedTokenProvider(tokens, &auth.CachedTokenProviderOptions{DisableAsyncRefresh: true})
	}
	return i.tokens.Token(ctx)
}

// ClusterProject gives the project in which the cluster runs, for a GKE workload identity.
func (i *Identity) ClusterProject(ctx context.Context) (string, error) {
	if i.project == nil {
		return "", errors.New("the login does not tell the cluster's project")
	}
	return i.project(ctx)
}

// Client sends requests as the identity. An answer that is not a success becomes a *storehttp.StatusError.
func (i *Identity) Client() *http.Client { return &http.Client{Transport: i} }

// RoundTrip implements http.RoundTripper.
func (i *Identity) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := i.Token(request.Context())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := i.client.Transport.RoundTrip(request)
	if storehttp.StatusOf(err).Code == http.StatusUnauthorized {
		i.refused.Store(true)
	}
	return response, err
}
