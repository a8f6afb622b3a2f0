package storehttp

import (
	"context"
	"net/http"
)

type observerKey struct{}

// WithObserver has observe called after each request that is sent with ctx.
func WithObserver(ctx context.Context, observe func(failed bool)) context.Context {
	return context.WithValue(ctx, observerKey{}, observe)
}

// Observe tells the observer of a request that an SDK sent by itself.
func Observe(ctx context.Context, failed bool) {
	if observe, observed := ctx.Value(observerKey{}).(func(bool)); observed {
		observe(failed)
	}
}

// report tells the observer, if there is one. The response is nil where none came.
func report(request *http.Request, response *http.Response) {
	if observe, observed := request.Context().Value(observerKey{}).(func(bool)); observed {
		observe(response == nil || failed(request, response))
	}
}

// failed leaves out the answers that a healthy store gives: no such secret, and the challenge with which Azure and NTLM start a login.
func failed(request *http.Request, response *http.Response) bool {
	isChallenge := response.StatusCode == http.StatusUnauthorized && response.Header.Get("WWW-Authenticate") != "" && request.Header.Get("Authorization") == ""
	return response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusNotFound && !isChallenge
}
