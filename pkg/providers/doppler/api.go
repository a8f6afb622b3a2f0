package doppler

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const secretsPath = "/v3/configs/config/secrets"

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not one of Doppler's")

type api struct {
	address string
	client  storehttp.Client
	session *bearer.Session
}

type request struct {
	// method is GET unless set, and accept JSON.
	method, path, accept string
	query                url.Values
	body                 any
	// private lists the credentials in body, which an error must not repeat.
	private []string
	// changes marks a write. The login before it is none.
	changes bool
}

func (a *api) do(ctx context.Context, request request) ([]byte, error) {
	return a.session.Do(ctx, func(token string) ([]byte, error) { return a.send(ctx, token, request) })
}

func (a *api) send(ctx context.Context, token string, request request) ([]byte, error) {
	header, content := http.Header{"Accept": {cmp.Or(request.accept, "application/json")}}, ""
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	if request.body != nil {
		header.Set("Content-Type", "application/json")
		content = string(providers.CompactJSON(request.body))
	}
	if request.changes {
		ctx = storehttp.AsWrite(ctx)
	}
	address := strings.TrimSuffix(a.address+request.path+"?"+request.query.Encode(), "?")
	body, err := a.client.Send(ctx, cmp.Or(request.method, http.MethodGet), address, header, content)
	status := storehttp.StatusOf(err)
	if status.Code == 0 {
		return body, err
	}
	var answer struct{ Messages []string }
	// The refusal of a value may quote any part of it.
	if json.Unmarshal(status.Body, &answer) == nil && (!request.changes || !isRefusedContent(status)) {
		status.Message = strings.Join(answer.Messages, "; ")
	}
	status.Server = "Doppler"
	return nil, status.Err(append(request.private, token)...)
}

func isRefusedContent(status storehttp.StatusError) bool {
	return status.Code == http.StatusBadRequest || status.Code == http.StatusConflict || status.Code == http.StatusUnprocessableEntity
}
