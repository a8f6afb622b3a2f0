package awsauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/version"
	"inlay.dev/inlay/pkg/providers"
)

const (
	roleAnnotation     = "eks.amazonaws.com/role-arn"
	audienceAnnotation = "eks.amazonaws.com/audience"
	defaultAudience    = "sts.amazonaws.com"
	// Trust policies can name the session, so this is the name that External Secrets Operator gives it.
	sessionName = "external-secrets-provider-aws"

	// tokenLifetime is the shortest that the API server grants.
	tokenLifetime = 10 * time.Minute
	// renewalMargin lets a request that was signed just before a renewal arrive in time.
	renewalMargin = 2 * time.Minute
	// loginTimeout bounds a login, which the SDK runs apart from any caller's context.
	loginTimeout = time.Minute
)

// Role is a role to assume.
type Role struct {
	// Field is the spec path of the ARN.
	Field             string
	ARN, ExternalID   string
	Tags              []v1.AWSTag
	TransitiveTagKeys []string
}

// source is one step on the way to an identity.
type source struct {
	field string
	fetch func(context.Context) (aws.Credentials, error)
}

// loginError is a failure to get credentials, as opposed to that of the request which needed them.
type loginError struct{ error }

func (e loginError) Unwrap() error { return e.error }

func (s *Session) cache(source source) aws.CredentialsProvider {
	provider := aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		ctx, cancel := context.WithTimeout(ctx, loginTimeout)
		defer cancel()
		credentials, err := source.fetch(ctx)
		if _, isEarlierStep := errors.AsType[loginError](err); err != nil && !isEarlierStep {
			err = loginError{storehttp.LoginFailure(source.field+": "+err.Error(), err)}
		}
		return credentials, err
	})
	cache := aws.NewCredentialsCache(provider, func(options *aws.CredentialsCacheOptions) { options.ExpiryWindow = renewalMargin })
	s.caches = append(s.caches, cache)
	return cache
}

func (s *Session) source(credentials providers.Credentials, settings Settings) (source, error) {
	auth, field := settings.Auth, settings.AuthField
	switch {
	case auth.JWT != nil && auth.JWT.ServiceAccountRef == nil:
		return source{}, fmt.Errorf("%s.jwt: needs serviceAccountRef", field)
	case auth.JWT != nil:
		return source{field + ".jwt", func(ctx context.Context) (aws.Credentials, error) {
			return s.webIdentity(ctx, credentials, *auth.JWT.ServiceAccountRef)
		}}, nil
	case auth.SecretRef != nil:
		return source{field + ".secretRef", func(ctx context.Context) (aws.Credentials, error) {
			return accessKey(ctx, credentials, auth.SecretRef)
		}}, nil
	}
	if err := credentials.Ambient(); err != nil {
		return source{}, fmt.Errorf("%s: has neither jwt nor secretRef, and %w", field, err)
	}
	return source{field + ".secretRef: is not set, and the controller's own identity failed", s.ambient}, nil
}

func accessKey(ctx context.Context, credentials providers.Credentials, refs *v1.AWSAccessKey) (key aws.Credentials, err error) {
	read := func(field string, selector *v1.SecretKeySelector) (value string) {
		if err != nil || selector == nil {
			return ""
		}
		if value, err = providers.SecretToken(ctx, credentials, *selector); err != nil {
			err = fmt.Errorf("%s: %w", field, err)
		}
		return value
	}
	key.AccessKeyID = read("accessKeyIDSecretRef", &refs.AccessKeyIDSecretRef)
	key.SecretAccessKey = read("secretAccessKeySecretRef", &refs.SecretAccessKeySecretRef)
	key.SessionToken = read("sessionTokenSecretRef", refs.SessionTokenSecretRef)
	return key, err
}

func (s *Session) webIdentity(ctx context.Context, credentials providers.Credentials, selector v1.ServiceAccountSelector) (aws.Credentials, error) {
	account, err := credentials.Object(ctx, selector.Reference())
	if err != nil {
		return aws.Credentials{}, err
	}
	role := account.Annotations[roleAnnotation]
	if role == "" {
		return aws.Credentials{}, fmt.Errorf("%s needs the annotation %s", account.Reference, roleAnnotation)
	}
	token, err := credentials.Token(ctx, selector, tokenLifetime, cmp.Or(account.Annotations[audienceAnnotation], defaultAudience))
	if err != nil {
		return aws.Credentials{}, err
	}
	answer, err := s.anonymousSTS().AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
		RoleArn: &role, RoleSessionName: new(sessionName), WebIdentityToken: &token,
	})
	if err != nil {
		return aws.Credentials{}, Explain(err)
	}
	return issued(answer.Credentials)
}

// anonymousSTS serves the first step, which must not wait for the credentials that it is there to get.
func (s *Session) anonymousSTS() *sts.Client {
	return sts.New(s.STS().Options(), func(options *sts.Options) { options.Credentials = nil })
}

// ambient asks the SDK's default chain: variables, profiles, the pod's role and the node's.
func (s *Session) ambient(ctx context.Context) (aws.Credentials, error) {
	own, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(s.Config.Region),
		config.WithLogger(logging.Nop{}),
		config.WithAPIOptions([]func(*middleware.Stack) error{awsmiddleware.AddUserAgentKeyValue("inlay", version.Version)}),
		// The chain's addresses are the operator's, and it can add AWS_CA_BUNDLE only to a client of the SDK's own kind.
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(storehttp.RequestTimeout)),
		config.WithWebIdentityRoleCredentialOptions(func(options *stscreds.WebIdentityRoleOptions) { options.Client = s.anonymousSTS() }))
	if err != nil {
		return aws.Credentials{}, err
	}
	credentials, err := own.Credentials.Retrieve(ctx)
	if _, isAnswer := errors.AsType[*awshttp.ResponseError](err); isAnswer {
		err = Explain(err)
	}
	return credentials, err
}

// assume continues from the identity that the session has now.
func (s *Session) assume(role Role) source {
	client := s.STS()
	request := sts.AssumeRoleInput{RoleArn: &role.ARN, RoleSessionName: new(sessionName), TransitiveTagKeys: role.TransitiveTagKeys}
	if role.ExternalID != "" {
		request.ExternalId = &role.ExternalID
	}
	for _, tag := range role.Tags {
		request.Tags = append(request.Tags, types.Tag{Key: &tag.Key, Value: &tag.Value})
	}
	return source{role.Field, func(ctx context.Context) (aws.Credentials, error) {
		answer, err := client.AssumeRole(ctx, &request)
		if err != nil {
			return aws.Credentials{}, s.Failure(err)
		}
		return issued(answer.Credentials)
	}}
}

// issued checks what the SDK's own providers take on trust: they panic on an answer without credentials.
func issued(credentials *types.Credentials) (aws.Credentials, error) {
	if credentials == nil || credentials.AccessKeyId == nil || credentials.SecretAccessKey == nil || credentials.Expiration == nil {
		return aws.Credentials{}, ErrUnreadable
	}
	return aws.Credentials{
		AccessKeyID:     *credentials.AccessKeyId,
		SecretAccessKey: *credentials.SecretAccessKey,
		SessionToken:    aws.ToString(credentials.SessionToken),
		CanExpire:       true,
		Expires:         *credentials.Expiration,
	}, nil
}
