package awsauth

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"inlay.dev/inlay/pkg/providers"
)

// fromEnvironment reads the process's endpoints, certificates and default region. None of these is an identity, so they serve every store.
func fromEnvironment(ctx context.Context) (aws.Config, *tls.Config, error) {
	environment, err := config.NewEnvConfig()
	if err != nil {
		return aws.Config{}, nil, fmt.Errorf("the controller's environment: %w", err)
	}
	found := aws.Config{Region: environment.Region, ConfigSources: []any{environment}}
	if environment.BaseEndpoint != "" && !aws.ToBool(environment.IgnoreConfiguredEndpoints) {
		found.BaseEndpoint = &environment.BaseEndpoint
	}
	if environment.CustomCABundle == "" {
		return found, nil, nil
	}
	var trust *tls.Config
	bundle, err := os.ReadFile(environment.CustomCABundle)
	if err == nil {
		trust, err = providers.TLSConfig(ctx, nil, bundle, nil)
	}
	if err != nil {
		return aws.Config{}, nil, fmt.Errorf("the controller's AWS_CA_BUNDLE: %w", err)
	}
	return found, trust, nil
}

// Config has the process's endpoints and certificates, and no credentials. It sends through client unless AWS_CA_BUNDLE is set.
func Config(ctx context.Context, region string, client *http.Client) (aws.Config, error) {
	found, trust, err := fromEnvironment(ctx)
	if trust != nil {
		// Nobody would close this client's idle connections.
		client = providers.HTTPClient(trust, func(transport *http.Transport) { transport.DisableKeepAlives = true })
	}
	found.Region, found.HTTPClient = region, client
	return found, err
}

// UseEndpoint applies one of External Secrets Operator's variables, if it is set, to a client's options.
// The SDK would refuse such a URL beside AWS_USE_FIPS_ENDPOINT or AWS_USE_DUALSTACK_ENDPOINT, which only choose among its own.
func UseEndpoint(variable string, endpoint **string, fips *aws.FIPSEndpointState, dualStack *aws.DualStackEndpointState) {
	if address := os.Getenv(variable); address != "" {
		*endpoint, *fips, *dualStack = &address, aws.FIPSEndpointStateDisabled, aws.DualStackEndpointStateDisabled
	}
}
