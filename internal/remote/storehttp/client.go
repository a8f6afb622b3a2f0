// Package storehttp is the one HTTP client for secret stores, below every provider and its SDK.
// It limits the size and time of answers, keeps redirects on the host, repeats what may succeed later, and obeys Retry-After.
package storehttp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// A store's address is a tenant's input, so no answer may take unbounded memory or time.
const (
	// MaxResponseSize is the most that is read of one answer.
	MaxResponseSize = 16 << 20
	// RequestTimeout is the longest that one attempt may take.
	RequestTimeout = 30 * time.Second

	maxRedirects = 5
)

// Options configures a Client. The zero value suits a server that the operator chose.
type Options struct {
	// TLS, if nil, trusts the system's certificates.
	TLS   *tls.Config
	Retry *v1.RetrySettings
	// Timeout can only shorten RequestTimeout.
	Timeout time.Duration
	// Namespaced says that a tenant chose the address, which must then not be link-local.
	Namespaced bool
	// SecretAddress keeps the host out of errors too.
	SecretAddress bool
	// KeepUserAgent leaves that header as it is where a request has one, because the store's author wrote it.
	KeepUserAgent bool
	// Temporary names further answers by which the service declines a request for now.
	Temporary func(*StatusError) bool
	// Transport, if set, changes or wraps the transport. It runs after the other options have been applied, and again after a failure.
	Transport func(*http.Transport) http.RoundTripper
}

// Client sends the requests of one store. Give the embedded client to an SDK whose own retries are off,
// and close its idle connections when the store closes.
type Client struct{ *http.Client }

// New opens no connection. It fails only on Options.Retry.
func New(options Options) (Client, error) {
	policy, err := newRetryPolicy(options.Retry)
	if err != nil {
		return Client{}, err
	}
	options.Timeout = min(cmp.Or(options.Timeout, RequestTimeout), RequestTimeout)
	sender := &transport{options: options, policy: policy, searchSlot: make(chan struct{}, 1), defaults: http.DefaultTransport.(*http.Transport).Clone()}
	sender.current.Store(sender.newConnections())
	return Client{&http.Client{Transport: sender, CheckRedirect: stayOnHost}}, nil
}

// Send gives the body of a 2xx answer. Any other answer is a *StatusError. No error repeats the URL.
func (c Client) Send(ctx context.Context, method, address string, header http.Header, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, errors.New("the request's method or URL is not valid")
	}
	request.Header = header.Clone()
	response, err := c.Do(request)
	if err != nil {
		return nil, Cause(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return nil, StatusError{Code: response.StatusCode, Body: answer}.Err()
	}
	return answer, err
}

func stayOnHost(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		return RedirectError{Origin: next.URL.Scheme + "://" + next.URL.Host}
	}
	if len(earlier) > maxRedirects {
		return errRedirectLoop
	}
	return nil
}
