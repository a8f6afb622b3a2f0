// Package gcpsm reads and writes secrets in Google Cloud Secret Manager.
package gcpsm

import (
	"context"
	"fmt"
	"regexp"

	secretmanager "cloud.google.com/go/secretmanager/apiv1"
	"google.golang.org/api/option"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/gcpauth"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// Provider is the `gcpsm` provider.
var Provider = providers.Provider{Name: "gcpsm", Open: open, Writes: true}

const settingsPath = "spec.provider.gcpsm"

// These become parts of a host name or a path.
var (
	projectID  = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]*$`)
	locationID = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	secretID   = regexp.MustCompile(`^[\w-]{1,255}$`)
)

func open(ctx context.Context, config providers.Config) (providers.Client, error) {
	settings := config.Spec.Provider.GCPSM
	if err := validate(settings); err != nil {
		return nil, fmt.Errorf("%s.%w", settingsPath, err)
	}
	// The hosts are Google's, but for those of the controller's own identity.
	connections, err := storehttp.New(storehttp.Options{Retry: config.Spec.RetrySettings})
	if err != nil {
		return nil, err
	}
	identity, err := gcpauth.NewIdentity(ctx, settings.Auth, gcpauth.Access{
		Field: settingsPath + ".auth", Credentials: config.Credentials, Client: connections.Client, ClusterStore: config.Store.Namespace == "",
	})
	if err != nil {
		return nil, err
	}
	project, err := chooseProject(settings, identity, config.Credentials)
	if err != nil {
		return nil, fmt.Errorf("%s.projectID: %w", settingsPath, err)
	}

	endpoint := "https://secretmanager.googleapis.com"
	if settings.Location != "" {
		endpoint = "https://secretmanager." + settings.Location + ".rep.googleapis.com"
	}
	// Unlike the gRPC client, this one connects on first use, and within the limits that all stores have.
	service, err := secretmanager.NewRESTClient(ctx, option.WithHTTPClient(identity.Client()), option.WithEndpoint(endpoint), option.WithLogger(gcpauth.Logger))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", settingsPath, err)
	}
	// The SDK's own retries would ignore retrySettings.
	*service.CallOptions = secretmanager.CallOptions{}
	return &store{settings: settings, service: service, identity: identity, project: project, connections: connections.Client, account: config.Account()}, nil
}

func validate(settings *v1.GCPSMProvider) error {
	switch policy := settings.SecretVersionSelectionPolicy; {
	case settings.ProjectID != "" && !projectID.MatchString(settings.ProjectID):
		return fmt.Errorf("projectID: %q is not the ID or number of a project", settings.ProjectID)
	case settings.Location != "" && !locationID.MatchString(settings.Location):
		return fmt.Errorf("location: %q is not a region such as europe-west1", settings.Location)
	case policy != "" && policy != v1.GCPSMLatestOrFail && policy != v1.GCPSMLatestOrFetch:
		return fmt.Errorf("secretVersionSelectionPolicy: %q is neither %s nor %s", policy, v1.GCPSMLatestOrFail, v1.GCPSMLatestOrFetch)
	}
	return nil
}
