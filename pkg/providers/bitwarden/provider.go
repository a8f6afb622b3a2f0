// Package bitwarden reads and writes secrets in Bitwarden Secrets Manager.
//
// Values are encrypted end to end, and Bitwarden's SDK needs cgo, so it talks to a bitwarden-sdk-server, which runs that SDK.
package bitwarden

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `bitwardensecretsmanager` provider.
var Provider = providers.Provider{Name: "bitwardensecretsmanager", Open: open, Writes: true}

const settingsPath = "spec.provider.bitwardensecretsmanager"

var uuid = regexp.MustCompile(`^(?i)[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$`)

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.Bitwarden
	address, err := providers.BaseURL(settings.BitwardenServerSDKURL, "https://bitwarden-sdk-server.external-secrets.svc:9998")
	if err != nil {
		return nil, fmt.Errorf("%s.bitwardenServerSDKURL: %w", settingsPath, err)
	}
	header := http.Header{"Content-Type": {"application/json"}}
	for _, service := range []struct{ field, header, address, standard string }{
		{"apiURL", "Warden-Api-Url", settings.APIURL, "https://api.bitwarden.com"},
		{"identityURL", "Warden-Identity-Url", settings.IdentityURL, "https://identity.bitwarden.com"},
	} {
		address, err := providers.BaseURL(cmp.Or(service.address, service.standard), service.standard)
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", settingsPath, service.field, err)
		}
		header.Set(service.header, address)
	}
	if !uuid.MatchString(settings.OrganizationID) {
		return nil, fmt.Errorf("%s.organizationID: must be a UUID", settingsPath)
	}
	token, err := providers.SecretToken(ctx, config.Credentials, settings.Auth.SecretRef.Credentials)
	if err != nil {
		return nil, fmt.Errorf("%s.auth.secretRef.credentials: %w", settingsPath, err)
	}
	header.Set("Warden-Access-Token", token)

	options := config.HTTPOptions()
	options.Temporary = isDeclined
	if options.TLS, err = providers.TLSConfig(ctx, config.Credentials, []byte(settings.CABundle), settings.CAProvider); err != nil {
		return nil, fmt.Errorf("%s.%w", settingsPath, err)
	}
	client, err := storehttp.New(options)
	if err != nil {
		return nil, err
	}
	return &store{
		api:          api{address: address + "/rest/api/1", header: header, client: client},
		organization: strings.ToLower(settings.OrganizationID), project: strings.ToLower(settings.ProjectID),
	}, nil
}
