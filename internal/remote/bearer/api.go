package bearer

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// API is a service that takes JSON and a session's token.
type API struct {
	Address string
	Client  storehttp.Client
	Session *Session
	// Explain words a request's failure. It must not repeat what the request has under Private, which then includes the token.
	Explain func(Request, error) error
}

// Request is one call of an API.
type Request struct {
	// Method is GET unless set, and Accept JSON.
	Method, Path, Accept string
	Query                url.Values
	Body                 any
	// Private lists the credentials and values in Body.
	Private []string
	// Changes marks a write. The login before it is none.
	Changes bool
}

// Do sends a request with the session's token.
func (a *API) Do(ctx context.Context, request Request) ([]byte, error) {
	return a.Session.Do(ctx, func(token string) ([]byte, error) { return a.Send(ctx, token, request) })
}

// Send takes the token, which is empty for a login.
func (a *API) Send(ctx context.Context, token string, request Request) ([]byte, error) {
	header, content := http.Header{"Accept": {cmp.Or(request.Accept, "application/json")}}, ""
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if request.Body != nil {
		header.Set("Content-Type", "application/json")
		content = string(providers.CompactJSON(request.Body))
	}
	if request.Changes {
		ctx = storehttp.AsWrite(ctx)
	}
	address := strings.TrimSuffix(a.Address+request.Path+"?"+request.Query.Encode(), "?")
	body, err := a.Client.Send(ctx, cmp.Or(request.Method, http.MethodGet), address, header, content)
	if err != nil {
		request.Private = append(request.Private, token)
		return nil, a.Explain(request, err)
	}
	return body, nil
}
