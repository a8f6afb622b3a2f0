package awstoken

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/ecrpublic"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

const (
	usernameKey, passwordKey, endpointKey, expiresKey = "username", "password", "proxy_endpoint", "expires_at"

	publicScope = "public"
)

// ECR implements generators.Generator for an ECRAuthorizationToken.
type ECR struct{}

// Object implements generators.Generator.
func (ECR) Object() v1alpha1.Generator { return &v1alpha1.ECRAuthorizationToken{} }

// Describe implements generators.Generator.
func (ECR) Describe(settings v1alpha1.GeneratorSpec) (_ generators.Description, err error) {
	spec := settings.ECRAuthorizationTokenSpec
	if spec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	keys := []string{usernameKey, passwordKey, expiresKey}
	switch spec.Scope {
	case "", "private":
		keys = append(keys, endpointKey)
	case publicScope:
	default:
		err = fmt.Errorf("scope: %q is neither private nor public", spec.Scope)
	}
	return login{spec.Region, spec.Role, spec.Auth}.describe("AWS/ECR", lifetime, keys...), err
}

// Generate implements generators.Generator.
func (ECR) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (none providers.Generated, _ error) {
	spec := settings.ECRAuthorizationTokenSpec
	session, err := login{spec.Region, spec.Role, spec.Auth}.open(ctx, caller)
	if err != nil {
		return none, err
	}
	defer session.Close()
	ask := askPrivate
	if spec.Scope == publicScope {
		ask = askPublic
	}
	answer, err := ask(ctx, session.Config)
	if err != nil {
		return none, session.Failure(err)
	}

	decoded, err := base64.StdEncoding.DecodeString(aws.ToString(answer.AuthorizationToken))
	username, password, _ := strings.Cut(string(decoded), ":")
	if err != nil || password == "" || answer.ExpiresAt == nil {
		return none, awsauth.ErrUnreadable
	}
	values := map[string]string{usernameKey: username, passwordKey: password, expiresKey: unixSeconds(*answer.ExpiresAt)}
	if spec.Scope != publicScope {
		values[endpointKey] = aws.ToString(answer.ProxyEndpoint)
	}
	return generators.Token(values, *answer.ExpiresAt, lifetime)
}

func askPrivate(ctx context.Context, config aws.Config) (none types.AuthorizationData, _ error) {
	answer, err := ecr.NewFromConfig(config, func(options *ecr.Options) {
		awsauth.UseEndpoint("AWS_ECR_ENDPOINT", &options.BaseEndpoint, &options.EndpointOptions.UseFIPSEndpoint, &options.EndpointOptions.UseDualStackEndpoint)
	}).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil || len(answer.AuthorizationData) != 1 {
		return none, err
	}
	return answer.AuthorizationData[0], nil
}

func askPublic(ctx context.Context, config aws.Config) (none types.AuthorizationData, _ error) {
	answer, err := ecrpublic.NewFromConfig(config, func(options *ecrpublic.Options) {
		awsauth.UseEndpoint("AWS_ECR_PUBLIC_ENDPOINT", &options.BaseEndpoint, &options.EndpointOptions.UseFIPSEndpoint, &options.EndpointOptions.UseDualStackEndpoint)
	}).GetAuthorizationToken(ctx, &ecrpublic.GetAuthorizationTokenInput{})
	if err != nil || answer.AuthorizationData == nil {
		return none, err
	}
	return types.AuthorizationData{AuthorizationToken: answer.AuthorizationData.AuthorizationToken, ExpiresAt: answer.AuthorizationData.ExpiresAt}, nil
}
