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
func fromEnvironment() (_ aws.Config, bundlePath string, _ error) {
	environment, err := config.NewEnvConfig()
	if err != nil {
		return aws.Config{}, "", fmt.Errorf("the controller's environment: %w", err)
	}
	found := aws.Config{Region: environment.Region, ConfigSources: []any{environment}}
	if environment.BaseEndpoint != "" && !aws.ToBool(environment.IgnoreConfiguredEndpoints) {
		found.BaseEndpoint = &environment.BaseEndpoint
	}
	return found, environment.CustomCABundle, nil
}

func trust(ctx context.Context, bundlePath string) (trusted *tls.Config, _ error) {
	if bundlePath == "" {
		return nil, nil
	}
	bundle, err := os.ReadFile(bundlePath)
	if err == nil {
		trusted, err = providers.TLSConfig(ctx, nil, bundle, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("the controller's AWS_CA_BUNDLE: %w", err)
	}
	return trusted, nil
}

// Config has the process's endpoints, and no credentials. It always sends through client.
func Config(region string, client *http.Client) (aws.Config, error) {
	found, _, err := fromEnvironment()
	found.Region, found.HTTPClient = region, client
	return found, err
}

// HTTPClient trusts AWS_CA_BUNDLE, if that is set. It keeps no connection open.
func HTTPClient(ctx context.Context) (*http.Client, error) {
	_, bundlePath, err := fromEnvironment()
	if err != nil {
		return nil, err
	}
	trusted, err := trust(ctx, bundlePath)
	return providers.HTTPClient(trusted, func(transport *http.Transport) { transport.DisableKeepAlives = true }), err
}

// UseEndpoint applies one of External Secrets Operator's variables, if it is set, to a client's options.
// The SDK would refuse such a URL beside AWS_USE_FIPS_ENDPOINT or AWS_USE_DUALSTACK_ENDPOINT, which only choose among its own.
func UseEndpoint(variable string, endpoint **string, fips *aws.FIPSEndpointState, dualStack *aws.DualStackEndpointState) {
	if address := os.Getenv(variable); address != "" {
		*endpoint, *fips, *dualStack = &address, aws.FIPSEndpointStateDisabled, aws.DualStackEndpointStateDisabled
	}
}
