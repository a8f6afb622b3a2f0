package storehttp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"inlay.dev/inlay/internal/version"
)

// resendAfter is how long a read waits before it is also sent on a new connection. HTTP/1 has no ping that would tell a dead one.
const resendAfter = 8 * time.Second

// transport gives only whole answers, so that one which breaks off is a failure of the connection and not of a parser.
type transport struct {
	options    Options
	policy     retryPolicy
	throttle   throttle
	searchSlot chan struct{}
	defaults   *http.Transport
	current    atomic.Pointer[connections]
}

// exchange is the outcome of sending a request once.
type exchange struct {
	used     *connections
	response *http.Response
	// failure is a *StatusError where there is a response.
	failure error
}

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

	if isStream(request.Context()) {
		return t.stream(request)
	}
	return t.sendWithRetries(request, content)
}

func (t *transport) sendWithRetries(request *http.Request, content []byte) (*http.Response, error) {
	ctx, backoff, turn := request.Context(), t.policy.backoff(), searchTurn{slot: t.searchSlot}
	defer turn.release()
	var got exchange
	for retries := 0; ; retries++ {
		if err := cmp.Or(turn.wait(ctx, t.isDeclined(got.failure)), t.throttle.wait(ctx)); err != nil {
			return nil, err
		}
		got = t.attempt(request, content)
		report(request, got.response)
		t.throttle.obey(got.response)
		if got.response == nil || got.response.StatusCode >= http.StatusInternalServerError {
			t.reconnect(got.used)
		} else if !t.isDeclined(got.failure) {
			noteAnswer(ctx)
		}
		if t.shouldRetry(ctx, got.failure, retries) && sleep(ctx, backoff.Step()) {
			continue
		}
		if got.response == nil {
			return nil, got.failure
		}
		return got.response, nil
	}
}

// attempt gives the first outcome of a request and its copies. It never gives up a slow server for a copy.
func (t *transport) attempt(request *http.Request, content []byte) exchange {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	if isWrite(ctx) || isProbe(ctx) {
		// It gets one chance, so it takes no connection that may be dead.
		t.reconnect(t.current.Load())
		return t.send(request.Clone(ctx), content)
	}
	if t.policy.maxRetries <= 0 {
		return t.send(request.Clone(ctx), content)
	}

	outcomes := make(chan exchange, RequestTimeout/resendAfter+1)
	for {
		copied := request.Clone(ctx)
		go func() { outcomes <- t.send(copied, content) }()
		select {
		case got := <-outcomes:
			return got
		case <-time.After(resendAfter):
			t.reconnect(t.current.Load())
		}
	}
}

// send changes the request.
func (t *transport) send(request *http.Request, content []byte) (got exchange) {
	ctx, used := request.Context(), t.current.Load()
	defer t.release(used)
	defer func() {
		// Options.Transport may bring a library that panics on an odd answer, and no caller can recover in this goroutine.
		if recover() != nil {
			got = exchange{used: used, failure: errors.New("the server's answer could not be read")}
		}
	}()
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	request.Body, request.GetBody, request.ContentLength = nil, open, int64(len(content))
	if len(content) > 0 || isWrite(ctx) {
		request.Body, _ = open()
	}
	if isWrite(ctx) {
		// net/http sends a GET again when a reused connection is lost, unless it cannot rewind the body.
		request.GetBody = nil
	}
	if !t.options.KeepUserAgent || request.UserAgent() == "" {
		SetUserAgent(request)
	}

	response, err := used.client.Do(request)
	var body []byte
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, MaxResponseSize))
	}
	if err != nil {
		return exchange{used: used, failure: describe(ctx, Cause(err), t.options.SecretAddress)}
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(body))
	got = exchange{used: used, response: &whole}
	if response.StatusCode >= http.StatusBadRequest {
		got.failure = &StatusError{Code: response.StatusCode, Body: body}
	}
	return got
}

// SetUserAgent puts Inlay's name and version before those of an SDK.
func SetUserAgent(request *http.Request) {
	if request.Header == nil {
		request.Header = http.Header{}
	}
	request.Header.Set("User-Agent", strings.TrimSpace(version.UserAgent()+" "+strings.TrimPrefix(request.UserAgent(), version.UserAgent())))
}
