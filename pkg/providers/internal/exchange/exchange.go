// Package exchange sends the requests of providers that speak plain HTTP. Its errors repeat no part of a request or an answer.
package exchange

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"inlay.dev/inlay/internal/retry"
	"inlay.dev/inlay/pkg/providers"
)

// Refusal is an answer whose status is not 2xx.
type Refusal struct {
	Status int
	// Body may hold anything, so Error leaves it out.
	Body []byte
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprint("the server answered ", r.Status, " ", http.StatusText(r.Status)))
}

// HasStatus reports whether err is a Refusal with that status.
func HasStatus(err error, status int) bool {
	refused, is := errors.AsType[*Refusal](err)
	return is && refused.Status == status
}

// redirectError is the reason of a client's own rule on redirects, which names no address.
type redirectError struct{ error }

// outage is a failure to get any answer, which another attempt may mend.
type outage struct{ error }

// Client sends the requests of one store.
type Client struct {
	// AlsoRepeat, if set, names further refusals that pass by themselves.
	AlsoRepeat func(*Refusal) bool

	plain   *http.Client
	heeding http.Client
	retries retry.Policy
}

// New builds on a client of providers.HTTPClient.
func New(plain *http.Client, retries retry.Policy) *Client {
	c := &Client{plain: plain, heeding: *plain, retries: retries}
	c.heeding.Transport = retry.Heed(plain.Transport)
	c.heeding.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if err := plain.CheckRedirect(next, earlier); err != nil {
			return redirectError{err}
		}
		return nil
	}
	return c
}

// Close closes the idle connections.
func (c *Client) Close() { c.plain.CloseIdleConnections() }

// Do gives the body of a 2xx answer, and repeats the request while its failure may pass.
func (c *Client) Do(ctx context.Context, method, address string, header http.Header, body string) (answer []byte, err error) {
	err = c.retries.Run(ctx, c.mayPass, func() error {
		request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
		if err != nil {
			return errors.New("the request's method or URL is not valid")
		}
		request.Header = header.Clone()
		answer, err = c.once(request)
		return err
	})
	return answer, err
}

func (c *Client) mayPass(err error) bool {
	if refused, is := errors.AsType[*Refusal](err); is {
		return refused.Status == http.StatusTooManyRequests || refused.Status/100 == 5 && refused.Status != http.StatusNotImplemented ||
			c.AlsoRepeat != nil && c.AlsoRepeat(refused)
	}
	_, isOutage := errors.AsType[outage](err)
	return isOutage
}

func (c *Client) once(request *http.Request) ([]byte, error) {
	response, err := c.heeding.Do(request)
	if err != nil {
		return nil, describe(request.Context(), err)
	}
	defer response.Body.Close()

	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil && len(body) >= providers.MaxResponseSize:
		return nil, err
	case err != nil:
		return nil, describe(request.Context(), err)
	case response.StatusCode == http.StatusUnauthorized:
		return nil, providers.CredentialError{Cause: &Refusal{Status: response.StatusCode, Body: body}}
	case response.StatusCode/100 != 2:
		return nil, &Refusal{Status: response.StatusCode, Body: body}
	}
	return body, nil
}

// describe stands in for the errors of net/http, which quote the URL, the host and what a server sent.
func describe(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for the server: %w", context.Cause(ctx))
	}
	if held, is := errors.AsType[retry.HeldBack](err); is {
		return held
	}
	if redirect, is := errors.AsType[redirectError](err); is {
		return redirect.error
	}
	if _, is := errors.AsType[*net.DNSError](err); is {
		return outage{errors.New("the server's name cannot be resolved")}
	}
	if failure, is := errors.AsType[net.Error](err); is && failure.Timeout() {
		return errors.New("the server gave no answer in time")
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return errors.New("the server's certificate is not trusted, has expired or is for another name")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return errors.New("the server speaks http, not https")
	}
	if cause, is := errors.AsType[syscall.Errno](err); is {
		return outage{fmt.Errorf("the server cannot be reached: %w", cause)}
	}
	return outage{errors.New("the connection ended without a valid HTTP answer")}
}
