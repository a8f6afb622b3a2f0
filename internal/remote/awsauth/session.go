// Package awsauth turns a store's settings into an AWS identity, for the aws provider and for Vault's iam login.
package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// The region becomes a label of the host name. A label such as s3 would lead to a bucket, which could be anyone's.
var regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+(-fips)?$`)

// Settings describe an identity.
type Settings struct {
	// Field is the spec path of the block that holds the region, and AuthField that of Auth.
	Field, AuthField string
	Region           string
	Auth             v1.AWSAuth
	// Roles are assumed one after the other.
	Roles []Role
	Retry *v1.RetrySettings
}

// Session is an identity whose credentials are fetched when they are first needed, and again before they expire.
type Session struct {
	// Config makes the clients of services.
	Config aws.Config

	http   storehttp.Client
	caches []*aws.CredentialsCache
}

// NewSession validates the settings. It reads no object and sends no request.
func NewSession(ctx context.Context, credentials providers.Credentials, settings Settings) (*Session, error) {
	session := &Session{}
	source, err := session.source(credentials, settings)
	if err != nil {
		return nil, err
	}
	var bundlePath string
	if session.Config, bundlePath, err = fromEnvironment(); err != nil {
		return nil, err
	}
	tlsConfig, err := trust(ctx, bundlePath)
	if err != nil {
		return nil, err
	}
	if session.Config.Region = cmp.Or(settings.Region, session.Config.Region); !regionName.MatchString(session.Config.Region) {
		return nil, fmt.Errorf("%s.region: %q is not the name of a region, such as eu-west-1", settings.Field, session.Config.Region)
	}

	// Only the controller's environment can name another endpoint.
	if session.http, err = storehttp.New(storehttp.Options{TLS: tlsConfig, Retry: settings.Retry, Temporary: isThrottling}); err != nil {
		return nil, err
	}
	session.Config.HTTPClient, session.Config.Retryer = sender{session.http}, func() aws.Retryer { return aws.NopRetryer{} }
	session.Config.Credentials = session.cache(source)
	for _, role := range settings.Roles {
		session.Config.Credentials = session.cache(session.assume(role))
	}
	return session, nil
}

// STS makes a client with the session's identity.
func (s *Session) STS() *sts.Client {
	return sts.NewFromConfig(s.Config, func(options *sts.Options) {
		UseEndpoint("AWS_STS_ENDPOINT", &options.BaseEndpoint, &options.EndpointOptions.UseFIPSEndpoint, &options.EndpointOptions.UseDualStackEndpoint)
	})
}

// Credentials gives the current credentials.
func (s *Session) Credentials(ctx context.Context) (aws.Credentials, error) {
	credentials, err := s.Config.Credentials.Retrieve(ctx)
	if failed, is := errors.AsType[loginError](err); is {
		err = failed
	}
	return credentials, err
}

// Close gives up the session's connections.
func (s *Session) Close() { s.http.CloseIdleConnections() }
