package infisical

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"inlay.dev/inlay/internal/remote/bearer"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// refusalPause keeps refused logins under Infisical's default lockout, of three that are less than 30 s apart.
const refusalPause = 35 * time.Second

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not one of Infisical's")

type api struct {
	address string
	client  storehttp.Client
	session *bearer.Session
}

type request struct {
	// method is GET unless set.
	method, path string
	query        url.Values
	body         any
	// private lists the credentials and values in body, which an error must not repeat.
	private []string
	// changes marks a write. The login before it is none.
	changes bool
}

func (a *api) do(ctx context.Context, request request) ([]byte, error) {
	return a.session.Do(ctx, func(token string) ([]byte, error) { return a.send(ctx, token, request) })
}

func (a *api) send(ctx context.Context, token string, request request) ([]byte, error) {
	header, content := http.Header{"Accept": {"application/json"}}, ""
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
	if status := storehttp.StatusOf(err); status.Code != 0 {
		return nil, explain(status, append(request.private, token))
	}
	if err != nil {
		return nil, fmt.Errorf("%s.hostAPI: %w", settingsPath, err)
	}
	return body, nil
}

// explain adds Infisical's own message. That of a failed validation is a list, which quotes the request, and is left out.
func explain(status storehttp.StatusError, private []string) error {
	var answer struct {
		StatusCode     int
		Error, Message string
	}
	if json.Unmarshal(status.Body, &answer) == nil && answer.StatusCode == status.Code {
		status.Server, status.Reason, status.Message = "Infisical", answer.Error, answer.Message
	}
	err := status.Err(private...)
	// An expired token gets a 403.
	if status.Reason == "TokenError" {
		return providers.CredentialError{Cause: err}
	}
	return err
}

// isMissing reports Infisical's own word that there is no such Secret, or Folder. A missing project or route is a 404 too.
func isMissing(err error, what string) bool {
	status := storehttp.StatusOf(err)
	return status.Code == http.StatusNotFound && strings.HasPrefix(status.Message, what+" ") && strings.Contains(status.Message, "not found")
}

func (a *api) login(method loginMethod, organization string) bearer.Login {
	// The session runs one login at a time.
	var refusal error
	var refusedAt time.Time
	return func(ctx context.Context) (string, time.Duration, error) {
		if time.Since(refusedAt) < refusalPause {
			return "", 0, refusal
		}
		proof, err := method.prove(ctx)
		if err != nil {
			return "", 0, storehttp.LoginFailure(method.field+": "+err.Error(), err)
		}
		proof.IdentityID, proof.OrganizationSlug = method.identity, organization
		body, err := a.send(ctx, "", request{method: http.MethodPost, path: "/v1/auth/" + method.name + "-auth/login", body: proof, private: proof.private()})
		var answer struct {
			AccessToken string
			ExpiresIn   int64
		}
		if err == nil && (json.Unmarshal(body, &answer) != nil || answer.AccessToken == "") {
			err = errUnreadable
		}
		if err == nil {
			return answer.AccessToken, time.Duration(answer.ExpiresIn) * time.Second, nil
		}
		refusal = storehttp.LoginFailure(method.field+": logging in: "+err.Error(), err)
		if status := storehttp.StatusOf(err); status.Code == http.StatusUnauthorized && status.Reason != "" {
			refusedAt = time.Now()
		}
		return "", 0, refusal
	}
}

func (a *api) close(ctx context.Context) error {
	defer a.client.CloseIdleConnections()
	return a.session.Close(ctx, func(token string) error {
		_, err := a.send(ctx, token, request{method: http.MethodPost, path: "/v1/auth/token/revoke", body: map[string]string{"accessToken": token}})
		return err
	})
}
