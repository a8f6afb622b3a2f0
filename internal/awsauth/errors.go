package awsauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"inlay.dev/inlay/pkg/providers"
)

const maxMessageLength = 500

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

// Refusal is an error that AWS itself gave. It has no request ID, so that a condition which shows it stays the same.
type Refusal struct {
	Code, Message string
}

// NewRefusal keeps the message only if it is known to hold no credential.
func NewRefusal(code, message string) Refusal {
	if !slices.Contains(quotable, code) {
		return Refusal{Code: code}
	}
	return Refusal{Code: code, Message: fmt.Sprintf("%.*s", maxMessageLength, strings.Join(strings.Fields(message), " "))}
}

func (r Refusal) Error() string {
	return strings.TrimSuffix("AWS answered "+r.Code+": "+r.Message, ": ")
}

// Failure explains the error of a call that the session signed. If AWS no longer takes its credentials, the next call gets new ones.
func (s *Session) Failure(err error) error {
	err = Explain(err)
	refusal, refused := errors.AsType[Refusal](err)
	isOutdated := slices.Contains(outdated, refusal.Code)
	if isOutdated {
		for _, cache := range s.caches {
			cache.Invalidate()
		}
	}
	_, inLogin := errors.AsType[loginError](err)
	if refused && (isOutdated || slices.Contains(unaccepted, refusal.Code) || inLogin && refusal.Code == "AccessDenied") {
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
	if failed, is := errors.AsType[*smithyhttp.RequestSendError](err); is {
		if request, is := errors.AsType[*url.Error](err); is {
			return fmt.Errorf("reaching AWS: %w", request.Err)
		}
		return failed.Err
	}
	if refused, is := errors.AsType[smithy.APIError](err); is && refused.ErrorCode() != "UnknownError" && refused.ErrorCode() != "" {
		return NewRefusal(refused.ErrorCode(), refused.ErrorMessage())
	}
	answer, is := errors.AsType[*smithyhttp.ResponseError](err)
	switch {
	case !is:
		return err
	case answer.HTTPStatusCode()/100 == 2:
		return ErrUnreadable
	}
	err = fmt.Errorf("the server answered %d %s", answer.HTTPStatusCode(), http.StatusText(answer.HTTPStatusCode()))
	if answer.HTTPStatusCode() == http.StatusUnauthorized {
		return providers.CredentialError{Cause: err}
	}
	return err
}
