package awsauth

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// ErrUnreadable stands in for a parser's error, which could quote a secret.
var ErrUnreadable = errors.New("the server's answer is not one of AWS's")

var (
	// quotable lists the codes whose messages name only identities and resources. That of a bad signature repeats the session token.
	quotable = []string{
		"AccessDenied", "AccessDeniedException", "DecryptionFailure", "InvalidIdentityToken", "InvalidParameterException",
		"InvalidRequestException", "ParameterVersionNotFound", "ResourceNotFoundException", "ValidationError", "ValidationException",
	}
	// outdated lists the codes which say that credentials no longer work.
	outdated = []string{"ExpiredToken", "ExpiredTokenException", "InvalidClientTokenId", "UnrecognizedClientException"}
	// unaccepted lists the further codes which refuse an identity, and not what it asked for.
	unaccepted = []string{"InvalidSignatureException", "SignatureDoesNotMatch", "InvalidIdentityToken"}
)

// StatusError is an error that AWS itself gave. It has no request ID, so that a condition which shows it stays the same,
// and keeps the message only if that is known to hold no credential.
func StatusError(code, message string) error { return statusError(code, message, false) }

func statusError(code, message string, isServers bool) error {
	if !slices.Contains(quotable, code) {
		message = ""
	}
	_, throttles := retry.DefaultThrottleErrorCodes[code]
	return storehttp.StatusError{Server: "AWS", Reason: code, Message: message, Temporary: throttles || isServers}.Err()
}

// Failure explains the error of a call that the session signed. If AWS no longer takes its credentials, the next call gets new ones.
func (s *Session) Failure(err error) error {
	err = Explain(err)
	code := storehttp.StatusOf(err).Reason
	isOutdated := slices.Contains(outdated, code)
	if isOutdated {
		for _, cache := range s.caches {
			cache.Invalidate()
		}
	}
	if isOutdated || slices.Contains(unaccepted, code) {
		return providers.CredentialError{Cause: err}
	}
	return err
}

// Explain turns an error of the SDK into one that is short and holds no secret.
func Explain(err error) error {
	if failed, is := errors.AsType[loginError](err); is {
		return failed
	}
	if failed, is := errors.AsType[*smithy.CanceledError](err); is {
		return fmt.Errorf("waiting for AWS: %w", failed.Err)
	}
	if failed, is := errors.AsType[*aws.RequestCanceledError](err); is {
		return fmt.Errorf("waiting for AWS: %w", failed.Err)
	}
	for _, answered := range []error{storehttp.ErrResponseSize, ErrUnreadable} {
		if errors.Is(err, answered) {
			return answered
		}
	}
	if failed, is := errors.AsType[*smithyhttp.RequestSendError](err); is {
		return fmt.Errorf("reaching AWS: %w", storehttp.Cause(failed.Err))
	}
	answer, isAnswer := errors.AsType[*smithyhttp.ResponseError](err)
	if refused, is := errors.AsType[smithy.APIError](err); is && refused.ErrorCode() != "UnknownError" && refused.ErrorCode() != "" {
		return statusError(refused.ErrorCode(), refused.ErrorMessage(), isAnswer && answer.HTTPStatusCode() >= http.StatusInternalServerError)
	}
	switch {
	case !isAnswer:
		return err
	case answer.HTTPStatusCode()/100 == 2:
		return ErrUnreadable
	}
	return storehttp.StatusError{Code: answer.HTTPStatusCode()}.Err()
}
