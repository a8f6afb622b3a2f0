// Package storehttp is the one HTTP client for secret stores, below every provider and its SDK.
// It limits the size and time of answers, keeps redirects on the host, repeats what may succeed later, and obeys Retry-After.
package storehttp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"slices"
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

	maxRedirects       = 5
	maxIdleConnections = 32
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
	// Temporary names further answers by which the service declines a request for now.
	Temporary func(*StatusError) bool
	// Transport, if set, changes or wraps the transport. It runs after the other options have been applied.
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
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.TLSClientConfig, base.MaxIdleConnsPerHost = options.TLS, maxIdleConnections
	// A config that names its protocols gets no others.
	base.ForceAttemptHTTP2 = options.TLS == nil || len(options.TLS.NextProtos) == 0 || slices.Contains(options.TLS.NextProtos, "h2")
	if options.Namespaced {
		base.DialContext = tenantDialer.DialContext
	}
	var next http.RoundTripper = base
	if options.Transport != nil {
		next = options.Transport(base)
	}
	sender := &transport{options: options, policy: policy, base: base, client: http.Client{
		Transport: next, CheckRedirect: stayOnHost, Timeout: min(cmp.Or(options.Timeout, RequestTimeout), RequestTimeout),
	}}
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

// transport gives only whole answers, so that one which breaks off is a failure of the connection and not of a parser.
type transport struct {
	options  Options
	policy   retryPolicy
	throttle throttle
	base     *http.Transport
	client   http.Client
}

func (t *transport) CloseIdleConnections() { t.base.CloseIdleConnections() }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var content []byte
	var err error
	if request.Body != nil {
		content, err = io.ReadAll(request.Body)
		err = errors.Join(err, request.Body.Close())
	}
	// Behind a proxy, the dialer never sees the host.
	if err == nil && t.options.Namespaced {
		err = checkHost(request.URL.Hostname())
	}
	if err != nil {
		return nil, err
	}

	ctx, backoff := request.Context(), t.policy.backoff()
	for retries := 0; ; retries++ {
		if err := t.throttle.wait(ctx); err != nil {
			return nil, err
		}
		response, body, err := t.attempt(request, content)
		report(request, response)
		t.throttle.obey(response)
		outcome := err
		if err == nil && response.StatusCode >= http.StatusBadRequest {
			outcome = &StatusError{Code: response.StatusCode, Body: body}
		}
		if retries >= t.policy.maxRetries || isProbe(ctx) || !t.shouldRetry(outcome, isWrite(ctx)) || !sleep(ctx, backoff.Step()) {
			return response, err
		}
	}
}

func (t *transport) attempt(request *http.Request, content []byte) (_ *http.Response, body []byte, err error) {
	ctx := request.Context()
	request = request.Clone(ctx)
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	request.Body, request.GetBody, request.ContentLength = nil, open, int64(len(content))
	if len(content) > 0 || isWrite(ctx) {
		request.Body, _ = open()
	}
	if isWrite(ctx) {
		// net/http sends a GET again when a reused connection is lost, unless it cannot rewind the body.
		request.GetBody = nil
	}

	response, err := t.client.Do(request)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, MaxResponseSize))
	}
	if err != nil {
		return nil, nil, describe(ctx, Cause(err), t.options.SecretAddress)
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(body))
	return &whole, body, nil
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
