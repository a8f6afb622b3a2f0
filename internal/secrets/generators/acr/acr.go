// Package acr is the ACRAccessToken generator.
package acr

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/tidwall/gjson"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/expiry"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

const (
	usernameKey, passwordKey = "username", "password"
	// username tells a registry that the password is a token.
	username = "00000000-0000-0000-0000-000000000000"

	refreshLifetime, accessLifetime = 3 * time.Hour, time.Hour
)

// Generator implements generators.Generator.
type Generator struct{}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.ACRAccessToken{} }

// Describe implements generators.Generator.
func (Generator) Describe(settings v1alpha1.GeneratorSpec) (generators.Description, error) {
	spec := settings.ACRAccessTokenSpec
	if spec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	return generators.Description{
		Together: []string{usernameKey, passwordKey}, Lifetime: lifetime(spec), Service: "Azure/ContainerRegistry",
		Login: &v1.SecretStoreSpec{Provider: v1.Provider{AzureKV: storeSettings(spec)}},
		Check: func(ctx context.Context, caller generators.Caller) error {
			_, err := open(ctx, spec, caller)
			return err
		},
	}, nil
}

func lifetime(spec *v1alpha1.ACRAccessTokenSpec) time.Duration {
	if spec.Scope == "" {
		return refreshLifetime
	}
	return accessLifetime
}

// Generate implements generators.Generator.
func (Generator) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (none providers.Generated, _ error) {
	spec := settings.ACRAccessTokenSpec
	s, err := open(ctx, spec, caller)
	if err != nil {
		return none, err
	}
	defer s.connections.CloseIdleConnections()
	entra, err := s.identity.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{s.cloud.scope}})
	if err != nil {
		return none, generators.RenameFields(err, fieldNames...)
	}
	token, err := s.trade(ctx, "exchange", "refresh_token", url.Values{"grant_type": {"access_token"}, "tenant": {spec.TenantID}, "access_token": {entra.Token}})
	if err == nil && spec.Scope != "" {
		token, err = s.trade(ctx, "token", "access_token", url.Values{"grant_type": {"refresh_token"}, "scope": {spec.Scope}, "refresh_token": {token}})
	}
	if err != nil {
		return none, fmt.Errorf("registry: %w", err)
	}
	until := expiry.Of(map[string][]byte{passwordKey: []byte(token)}).Until
	return generators.Token(map[string]string{usernameKey: username, passwordKey: token}, until, lifetime(spec))
}

// trade posts a token to one of the registry's OAuth endpoints, and gives a member of the answer.
func (s session) trade(ctx context.Context, endpoint, member string, form url.Values) (string, error) {
	form.Set("service", s.spec.Registry)
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	body, err := s.connections.Send(ctx, http.MethodPost, "https://"+s.spec.Registry+"/oauth2/"+endpoint, header, form.Encode())
	if err != nil {
		return "", fmt.Errorf("asking for its %s: %w", member, err)
	}
	token := gjson.GetBytes(body, member).Str
	if token == "" || !gjson.ValidBytes(body) {
		return "", errors.New("the answer is not one of a container registry's")
	}
	return token, nil
}
