package storehttp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
)

const maxMessageLength = 400

var (
	// ErrResponseSize is the failure of an answer that passes MaxResponseSize.
	ErrResponseSize = fmt.Errorf("the answer is larger than the limit of %d MiB", MaxResponseSize>>20)

	errRedirectLoop = fmt.Errorf("the store redirects more than %d times", maxRedirects)
)

// CredentialError means that the service does not accept the store's credential, whatever is asked for.
type CredentialError struct{ Cause error }

func (e CredentialError) Error() string { return e.Cause.Error() }
func (e CredentialError) Unwrap() error { return e.Cause }

// StatusError is an answer that is not a success.
type StatusError struct {
	// Server, if set, says who answered.
	Server string
	// Code is the HTTP status. It is zero for the failure of one item in a batch.
	Code int
	// Reason, such as SecretNotFound, and Message are the service's own. Leave them empty for an answer
	// that is not in the service's format: it comes from a proxy or another server, and could be anything.
	Reason, Message string
	// Temporary marks throttling or a failure of the server, where Code does not show it.
	Temporary bool
	// Body is never shown.
	Body []byte
}

// Err takes the credentials out of the message and makes it one short line. A 401 becomes a CredentialError.
func (e StatusError) Err(credentials ...string) error {
	for _, credential := range credentials {
		if credential != "" {
			e.Message = strings.ReplaceAll(e.Message, credential, "***")
		}
	}
	e.Message = fmt.Sprintf("%.*s", maxMessageLength, strings.Join(strings.Fields(e.Message), " "))
	if e.Code == http.StatusUnauthorized {
		return CredentialError{Cause: &e}
	}
	return &e
}

func (e *StatusError) Error() string {
	status := strings.TrimPrefix(fmt.Sprintf("%d %.64s", e.Code, cmp.Or(e.Reason, http.StatusText(e.Code))), "0 ")
	if status = strings.Join(strings.Fields(status), " "); e.Server == "" && e.Message != "" {
		return e.Message + " (" + status + ")"
	}
	return strings.TrimSuffix(cmp.Or(e.Server, "the server")+" answered "+status+": "+e.Message, ": ")
}

// StatusOf gives the answer behind err, or the zero value if there was none.
func StatusOf(err error) StatusError {
	if answer, is := errors.AsType[*StatusError](err); is {
		return *answer
	}
	return StatusError{}
}

// RedirectError is the refusal to follow a redirect.
type RedirectError struct {
	// Origin is the scheme and host of the redirect.
	Origin string
}

func (RedirectError) Error() string {
	return "the store redirects to another host, where its credentials may not go"
}

// connectionError is a failure to get a whole answer.
type connectionError struct {
	error
	// sent says that the server may have received the request, and final that a retry would be of no use.
	sent, final bool
}

func (e connectionError) Unwrap() error { return e.error }

// Outage gives the part of err which says that the store is down or refuses its credential, or nil. That part names no key.
func Outage(err error) error {
	if refused, is := errors.AsType[CredentialError](err); is {
		return refused
	}
	if lost, is := errors.AsType[connectionError](err); is {
		return lost
	}
	answer := StatusOf(err)
	if !answer.IsTemporary() {
		return nil
	}
	// A 503 speaks of the server. Other messages may repeat the request's path.
	if answer.Code != http.StatusServiceUnavailable {
		answer.Message = ""
	}
	return &answer
}

// LoginFailure gives an error with this text for a login that failed for cause, which stops every read of its store.
// It does not wrap cause, so that the login's answer is never taken for one about a secret.
func LoginFailure(text string, cause error) error {
	answer := StatusOf(cause)
	if is[CredentialError](cause) || (answer.Code >= http.StatusBadRequest || answer.Reason != "") && !answer.IsTemporary() {
		return CredentialError{Cause: errors.New(text)}
	}
	return connectionError{error: errors.New(text), final: true}
}

// Cause takes the URL, which may hold a credential, and any SDK's words around it off the error of a request.
func Cause(err error) error {
	if failed, is := errors.AsType[*url.Error](err); is {
		return failed.Err
	}
	return err
}

// describe stands in for the errors of net/http, which can quote what a server sent.
func describe(ctx context.Context, err error, secretAddress bool) error {
	explained := func(summary string) error {
		if secretAddress {
			return errors.New(summary)
		}
		return fmt.Errorf("%s: %w", summary, err)
	}
	operation, _ := errors.AsType[*net.OpError](err)
	sent := operation == nil || operation.Op != "dial" && operation.Op != "proxyconnect"
	timeout, _ := errors.AsType[net.Error](err)
	errno, _ := errors.AsType[syscall.Errno](err)

	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("waiting for the server: %w", context.Cause(ctx))
	case errors.Is(err, ErrLinkLocal):
		return ErrLinkLocal
	case is[RedirectError](err), errors.Is(err, errRedirectLoop):
		return err
	case is[*http.MaxBytesError](err):
		return ErrResponseSize
	case is[*net.DNSError](err):
		return connectionError{error: explained("the server's name cannot be resolved")}
	case timeout != nil && timeout.Timeout():
		return connectionError{error: errors.New("the server gave no answer in time"), final: true}
	case is[*tls.CertificateVerificationError](err):
		return connectionError{error: explained("the server's certificate is not trusted, has expired or is for another name"), final: true}
	case errors.Is(err, http.ErrSchemeMismatch):
		return connectionError{error: errors.New("the server speaks http, not https"), final: true}
	case errno != 0:
		return connectionError{error: fmt.Errorf("the server cannot be reached: %w", errno), sent: sent}
	case operation != nil:
		return connectionError{error: explained("the connection ended without a valid HTTP answer"), sent: sent}
	}
	return connectionError{error: errors.New("the connection ended without a valid HTTP answer"), sent: sent}
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
