// Package github is the GithubAccessToken generator.
package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

const (
	key        = "token"
	defaultURL = "https://api.github.com"
	lifetime   = time.Hour
	// GitHub refuses a JWT from its future, or one that lasts over ten minutes. These leave room for clocks that differ.
	backdating, proofLifetime = time.Minute, 5 * time.Minute
)

// Generator implements generators.Generator.
type Generator struct{}

// Object implements generators.Generator.
func (Generator) Object() v1alpha1.Generator { return &v1alpha1.GithubAccessToken{} }

// Describe implements generators.Generator.
func (Generator) Describe(settings v1alpha1.GeneratorSpec) (generators.Description, error) {
	spec := settings.GithubAccessTokenSpec
	if spec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	// No provider reads GitHub. A webhook store is the one that sends a request made from a Secret.
	login := &v1.WebhookProvider{URL: cmp.Or(spec.URL, defaultURL), Secrets: []v1.WebhookSecret{{SecretRef: spec.Auth.PrivateKey.SecretRef}}}
	return generators.Description{
		Together: []string{key}, Lifetime: lifetime, Service: "GitHub", Login: &v1.SecretStoreSpec{Provider: v1.Provider{Webhook: login}},
		Check: func(ctx context.Context, caller generators.Caller) error {
			_, _, err := prepare(ctx, spec, caller)
			return err
		},
	}, nil
}

// Generate implements generators.Generator.
func (Generator) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (none providers.Generated, _ error) {
	spec := settings.GithubAccessTokenSpec
	address, proof, err := prepare(ctx, spec, caller)
	if err != nil {
		return none, err
	}
	client, err := storehttp.New(caller.HTTPOptions())
	if err != nil {
		return none, err
	}
	defer client.CloseIdleConnections()

	// Strings always encode.
	request, _ := json.Marshal(struct {
		Repositories []string          `json:"repositories,omitempty"`
		Permissions  map[string]string `json:"permissions,omitempty"`
	}{spec.Repositories, spec.Permissions})
	header := http.Header{"Authorization": {"Bearer " + proof}, "Accept": {"application/vnd.github+json"}, "Content-Type": {"application/json"}}
	body, err := client.Send(ctx, http.MethodPost, address, header, string(request))
	if err != nil {
		return none, fmt.Errorf("asking for a token: %w", explain(err, proof))
	}
	var answer struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	// The parser's own error could quote the token.
	if json.Unmarshal(body, &answer) != nil || answer.Token == "" {
		return none, errors.New("url: the answer is not one of GitHub's")
	}
	return generators.Token(map[string]string{key: answer.Token}, answer.ExpiresAt, lifetime)
}

// prepare gives the URL to ask, and the JWT by which the app proves who it is. It sends no request.
func prepare(ctx context.Context, spec *v1alpha1.GithubAccessTokenSpec, caller generators.Caller) (address, proof string, _ error) {
	address = strings.TrimRight(cmp.Or(spec.URL, defaultURL), "/")
	switch api, err := url.Parse(address); {
	case err != nil || api.Scheme != "https" && api.Scheme != "http" || api.Hostname() == "" || api.User != nil || strings.ContainsAny(address, "?#"):
		return "", "", errors.New("url: must be a URL such as https://github.example.com/api/v3")
	case spec.AppID == "":
		return "", "", errors.New("appID: is required")
	case spec.InstallID == "" || strings.ContainsAny(spec.InstallID, `./\`):
		return "", "", fmt.Errorf("installID: %q is not the ID of an installation", spec.InstallID)
	}
	text, err := providers.SecretValue(ctx, caller.Credentials, spec.Auth.PrivateKey.SecretRef)
	if err != nil {
		return "", "", fmt.Errorf("auth.privateKey.secretRef: %w", err)
	}
	private, err := jwt.ParseRSAPrivateKeyFromPEM(plaintext.Decode([]byte(text)))
	if err == nil {
		now := time.Now()
		claims := jwt.RegisteredClaims{Issuer: spec.AppID, IssuedAt: jwt.NewNumericDate(now.Add(-backdating)), ExpiresAt: jwt.NewNumericDate(now.Add(proofLifetime))}
		proof, err = jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(private)
	}
	if err != nil {
		return "", "", errors.New("auth.privateKey.secretRef: must hold an RSA private key as PEM, with no password")
	}
	return address + "/app/installations/" + url.PathEscape(spec.InstallID) + "/access_tokens", proof, nil
}

// explain adds the message of a refusal, if that has GitHub's format. Another server's could be anything.
func explain(err error, proof string) error {
	var refusal struct {
		Message       string `json:"message"`
		Documentation string `json:"documentation_url"`
	}
	status := storehttp.StatusOf(err)
	if isJSON := json.Unmarshal(status.Body, &refusal) == nil; !isJSON || refusal.Documentation == "" {
		return err
	}
	return storehttp.StatusError{Server: "GitHub", Code: status.Code, Message: refusal.Message}.Err(proof)
}
