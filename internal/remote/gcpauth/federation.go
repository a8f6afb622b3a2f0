package gcpauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials/externalaccount"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

var awsRegion = regexp.MustCompile(`^[a-z0-9-]+$`)

func federationMethod(ctx context.Context, settings *v1.GCPFederation, access Access) (method, error) {
	file, selector, aws := settings.CredConfig, settings.ServiceAccountRef, settings.AWSSecurityCredentials
	var options externalaccount.Options
	var account string
	var err error
	switch {
	case file != nil && selector == nil && aws == nil:
		if options, account, err = readCredentialConfig(ctx, settings, access); err != nil {
			err = fmt.Errorf("credConfig: %w", err)
		}
	case file == nil && selector != nil && aws == nil:
		options.SubjectTokenType, options.SubjectTokenProvider = jwtType, accountTokens{credentials: access.Credentials, selector: *selector}
		account, err = annotatedAccount(ctx, access.Credentials, *selector)
	case file == nil && selector == nil && aws != nil:
		options.SubjectTokenType = awsType
		options.AwsSecurityCredentialsProvider, err = readAWSKeys(ctx, aws, access.Credentials)
	default:
		err = errors.New("needs exactly one of credConfig, serviceAccountRef and awsSecurityCredentials")
	}
	if err = cmp.Or(err, checkAccount("gcpServiceAccountEmail", settings.GCPServiceAccountEmail)); err != nil {
		return method{}, err
	}
	if options.Audience = cmp.Or(settings.Audience, options.Audience); options.Audience == "" {
		return method{}, errors.New("needs audience")
	}
	account = cmp.Or(settings.GCPServiceAccountEmail, account)
	return method{account: account, start: func(context.Context) (auth.TokenProvider, error) { return exchange(options, account, access) }}, nil
}

// awsKeys keeps the library from looking for keys in the environment and at AWS's metadata address.
type awsKeys struct {
	region string
	keys   externalaccount.AwsSecurityCredentials
}

func readAWSKeys(ctx context.Context, settings *v1.GCPAWSCredentials, credentials providers.Credentials) (*awsKeys, error) {
	if !awsRegion.MatchString(settings.Region) {
		return nil, fmt.Errorf("awsSecurityCredentials.region: %q is not a region such as eu-west-1", settings.Region)
	}
	secret, err := credentials.Object(ctx, settings.AWSCredentialsSecretRef.Reference())
	if err != nil {
		return nil, fmt.Errorf("awsSecurityCredentials.awsCredentialsSecretRef: %w", err)
	}
	value := func(key string) string { return strings.TrimSpace(string(secret.Data[key])) }
	keys := externalaccount.AwsSecurityCredentials{
		AccessKeyID: value("aws_access_key_id"), SecretAccessKey: value("aws_secret_access_key"), SessionToken: value("aws_session_token"),
	}
	if keys.AccessKeyID == "" || keys.SecretAccessKey == "" {
		return nil, fmt.Errorf("awsSecurityCredentials.awsCredentialsSecretRef: %s needs the keys aws_access_key_id and aws_secret_access_key", secret.Reference)
	}
	return &awsKeys{settings.Region, keys}, nil
}

func (a *awsKeys) AwsRegion(context.Context, *externalaccount.RequestOptions) (string, error) {
	return a.region, nil
}

func (a *awsKeys) AwsSecurityCredentials(context.Context, *externalaccount.RequestOptions) (*externalaccount.AwsSecurityCredentials, error) {
	return &a.keys, nil
}
