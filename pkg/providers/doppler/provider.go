// Package doppler reads and writes the secrets of a Doppler config.
package doppler

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `doppler` provider.
var Provider = providers.Provider{Name: "doppler", Open: open, Writes: true}

const (
	settingsPath   = "spec.provider.doppler"
	defaultAddress = "https://api.doppler.com"
	// accountTokenLifetime is the shortest that the API server grants.
	accountTokenLifetime = 10 * time.Minute
)

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.Doppler
	// An address is no identity, so the variable serves every store.
	address := cmp.Or(os.Getenv("DOPPLER_BASE_URL"), defaultAddress)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	address, err := providers.BaseURL(address, defaultAddress)
	if err != nil {
		return nil, fmt.Errorf("the controller's DOPPLER_BASE_URL: %w", err)
	}
	client, err := storehttp.New(config.HTTPOptions())
	if err != nil {
		return nil, err
	}
	service := &api{bearer.API{Address: address, Client: client, Explain: explain}}
	switch auth := settings.Auth; {
	case (auth.SecretRef == nil) == (auth.OIDCConfig == nil):
		return nil, fmt.Errorf("%s.auth: needs exactly one of secretRef and oidcConfig", settingsPath)
	case auth.OIDCConfig != nil:
		service.Session = bearer.New(service.oidcLogin(config, *auth.OIDCConfig))
	default:
		selector := auth.SecretRef.DopplerToken
		selector.Key = cmp.Or(selector.Key, "dopplerToken")
		token, err := providers.SecretToken(ctx, config.Credentials, selector)
		if err != nil {
			return nil, fmt.Errorf("%s.auth.secretRef.dopplerToken: %w", settingsPath, err)
		}
		service.Session = bearer.Static(token)
	}
	return &store{api: service, settings: settings, account: config.Account()}, nil
}

func (a *api) oidcLogin(config providers.Config, settings v1.DopplerOIDCAuth) bearer.Login {
	// The last audience lets an identity trust one store alone.
	audiences := []string{"secretStore:" + config.Store.Namespace + ":" + config.Store.Name}
	if config.Store.Namespace == "" {
		audiences = []string{"clusterSecretStore:" + config.Store.Name}
	}
	if len(settings.ServiceAccountRef.Audiences) == 0 {
		audiences = append([]string{a.Address}, audiences...)
	}
	lifetime := max(accountTokenLifetime, time.Duration(settings.ExpirationSeconds)*time.Second)

	return func(ctx context.Context) (string, time.Duration, error) {
		proof, err := config.Credentials.Token(ctx, settings.ServiceAccountRef, lifetime, audiences...)
		if err != nil {
			return "", 0, storehttp.LoginFailure(settingsPath+".auth.oidcConfig.serviceAccountRef: "+err.Error(), err)
		}
		body, err := a.Send(ctx, "", bearer.Request{
			Method: http.MethodPost, Path: "/v3/auth/oidc", Body: map[string]string{"identity": settings.Identity, "token": proof}, Private: []string{proof},
		})
		var answer struct {
			Token     string
			ExpiresAt time.Time `json:"expires_at"`
		}
		if err == nil && (json.Unmarshal(body, &answer) != nil || answer.Token == "") {
			err = errUnreadable
		}
		if err != nil {
			return "", 0, storehttp.LoginFailure(settingsPath+".auth.oidcConfig: logging in: "+err.Error(), err)
		}
		return answer.Token, time.Until(answer.ExpiresAt), nil
	}
}
