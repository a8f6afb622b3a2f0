package azurekv

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const maxMessageLength = 400

var (
	// errUnreadable stands in for a parser's error, which could quote a secret.
	errUnreadable = errors.New("the answer is not one of Key Vault's")
	entraCode     = regexp.MustCompile(`AADSTS\d+`)
)

// exchangeError is a failure to log in or to get any answer, as opposed to one to parse an answer.
type exchangeError struct{ error }

// cause makes an error of the SDK safe to show.
func cause(err error) error {
	if failed, is := errors.AsType[exchangeError](err); is {
		if sending, is := errors.AsType[*url.Error](failed.error); is {
			return fmt.Errorf("%s.vaultUrl: %w", settingsPath, sending.Err)
		}
		if strings.Contains(failed.Error(), "challenge resource") {
			return errors.New(settingsPath + ".vaultUrl: the server asks for a token of a domain that it is not a part of")
		}
		return failed.error
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	answered, is := errors.AsType[*azcore.ResponseError](err)
	if !is {
		return errUnreadable
	}
	var answer struct {
		Error struct {
			Code, Message string
			InnerError    struct{ Code string }
		}
	}
	// The SDK's error would print the whole exchange.
	status := storehttp.StatusError{Server: "the vault", Code: answered.StatusCode}
	if body, err := runtime.Payload(answered.RawResponse); err == nil && json.Unmarshal(body, &answer) == nil && answer.Error.Code != "" {
		status.Reason, status.Message = cmp.Or(answer.Error.InnerError.Code, answer.Error.Code), answer.Error.Message
	}
	return status.Err()
}

// missingOr tells a missing object, which has this code, from the 404 of a missing vault or of a gateway.
// With no error, the answer lacked the object.
func missingOr(err error, code string) error {
	err = cause(err)
	if status := storehttp.StatusOf(err); status.Code == http.StatusNotFound && status.Reason == code {
		return providers.ErrNotFound
	}
	return err
}

// loginCause keeps only the status and the code of Entra's answer, and the first line of any other error.
func loginCause(err error) error {
	text, _, _ := strings.Cut(err.Error(), "\n")
	status := 0
	if refused, is := errors.AsType[*azidentity.AuthenticationFailedError](err); is && refused.RawResponse != nil {
		status = refused.RawResponse.StatusCode
		text = strings.TrimSpace(fmt.Sprintf("the answer was %d %s", status, entraCode.FindString(err.Error())))
	} else if strings.Contains(text, "json decode error") {
		text = "the answer is not one of Entra ID's"
	}
	return storehttp.LoginFailure(fmt.Sprintf("%s: logging in: %.*s", settingsPath, maxMessageLength, text), &storehttp.StatusError{Code: status})
}
