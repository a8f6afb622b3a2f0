package vault

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"inlay.dev/inlay/internal/remote/storehttp"
)

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not one of Vault's")

// failure is the body of an answer that is not a success.
type failure struct {
	Errors, Warnings []string
	Data             struct {
		Metadata struct {
			DeletionTime string `json:"deletion_time"`
			Destroyed    bool
		}
	}
}

func statusError(code int, body []byte) storehttp.StatusError {
	var answer failure
	if json.Unmarshal(body, &answer) != nil {
		return storehttp.StatusError{Code: code}
	}
	message := strings.Join(append(answer.Errors, answer.Warnings...), "; ")
	// Vault reports several errors as a bulleted list.
	if _, list, isList := strings.Cut(message, " occurred:\n\t* "); isList {
		message = strings.ReplaceAll(list, "\n\t* ", "; ")
	}
	if code == http.StatusNotFound && strings.Contains(message, "no handler for route") {
		message = "nothing is mounted at this path"
	}
	return storehttp.StatusError{Code: code, Message: message, Body: body}
}

func isDenied(err error) bool { return storehttp.StatusOf(err).Code == http.StatusForbidden }

// isAbsent reports whether an engine looked, and holds nothing at the path.
func isAbsent(err error) bool {
	status, answer := storehttp.StatusOf(err), failure{}
	if status.Code != http.StatusNotFound || json.Unmarshal(status.Body, &answer) != nil {
		return false
	}
	return len(answer.Errors) == 0 && (answer.Errors != nil || answer.Data.Metadata.DeletionTime != "" || answer.Data.Metadata.Destroyed)
}

// isRejected reports an answer that the same request would get again.
func isRejected(err error) bool {
	status := storehttp.StatusOf(err)
	return status.Code != 0 && status.Code != http.StatusPreconditionFailed && !status.IsTemporary()
}

func (c *connection) connectionFailure(err error) error {
	if redirect, is := errors.AsType[storehttp.RedirectError](err); is {
		return fmt.Errorf("%s.server: redirects to %s, where the store's credentials may not go; name the active node, or turn on request forwarding", c.field, redirect.Origin)
	}
	if untrusted, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return fmt.Errorf("%s.server: its certificate is not trusted; check caBundle or caProvider: %w", c.field, untrusted)
	}
	return fmt.Errorf("%s.server: %w", c.field, err)
}
