package awstoken

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"inlay.dev/inlay/api/generators/v1alpha1"
	"inlay.dev/inlay/internal/remote/awsauth"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/internal/secrets/generators"
	"inlay.dev/inlay/pkg/providers"
)

const idKey, secretKey, tokenKey, expirationKey = "access_key_id", "secret_access_key", "session_token", "expiration"

// STS implements generators.Generator for an STSSessionToken.
type STS struct{}

// Object implements generators.Generator.
func (STS) Object() v1alpha1.Generator { return &v1alpha1.STSSessionToken{} }

// Describe implements generators.Generator.
func (STS) Describe(settings v1alpha1.GeneratorSpec) (_ generators.Description, err error) {
	spec := settings.STSSessionTokenSpec
	if spec == nil {
		return generators.Description{}, generators.ErrNoSettings
	}
	if spec.Auth.JWT != nil {
		err = errors.New("auth.jwt: AWS gives session tokens only to long-term keys; use secretRef")
	}
	lasts := lifetime
	if seconds := spec.RequestParameters.SessionDuration; seconds != nil {
		lasts = time.Duration(*seconds) * time.Second
	}
	return login{spec.Region, spec.Role, spec.Auth}.describe("AWS/STS", lasts, idKey, secretKey, tokenKey, expirationKey), err
}

// Generate implements generators.Generator.
func (STS) Generate(ctx context.Context, settings v1alpha1.GeneratorSpec, caller generators.Caller) (none providers.Generated, _ error) {
	spec := settings.STSSessionTokenSpec
	session, err := login{spec.Region, spec.Role, spec.Auth}.open(ctx, caller)
	if err != nil {
		return none, err
	}
	defer session.Close()
	parameters := spec.RequestParameters
	if parameters.TokenCode != nil {
		// A code works once.
		ctx = storehttp.AsWrite(ctx)
	}
	answer, err := session.STS().GetSessionToken(ctx, &sts.GetSessionTokenInput{
		DurationSeconds: parameters.SessionDuration, SerialNumber: parameters.SerialNumber, TokenCode: parameters.TokenCode,
	})
	if err != nil {
		return none, session.Failure(err)
	}
	issued := answer.Credentials
	if issued == nil || issued.AccessKeyId == nil || issued.SecretAccessKey == nil || issued.SessionToken == nil || issued.Expiration == nil {
		return none, awsauth.ErrUnreadable
	}
	return generators.Token(map[string]string{
		idKey: *issued.AccessKeyId, secretKey: *issued.SecretAccessKey, tokenKey: *issued.SessionToken, expirationKey: unixSeconds(*issued.Expiration),
	}, *issued.Expiration, lifetime)
}
