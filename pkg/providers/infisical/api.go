package infisical

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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

type api struct{ bearer.API }

// explain adds Infisical's own message. That of a failed validation is a list, which quotes the request, and is left out.
func explain(request bearer.Request, err error) error {
	status := storehttp.StatusOf(err)
	if status.Code == 0 {
		return fmt.Errorf("%s.hostAPI: %w", settingsPath, err)
	}
	var answer struct {
		StatusCode     int
		Error, Message string
	}
	if json.Unmarshal(status.Body, &answer) == nil && answer.StatusCode == status.Code {
		status.Server, status.Reason, status.Message = "Infisical", answer.Error, answer.Message
	}
	err = status.Err(request.Private...)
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
		body, err := a.Send(ctx, "", bearer.Request{Method: http.MethodPost, Path: "/v1/auth/" + method.name + "-auth/login", Body: proof, Private: proof.private()})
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
	defer a.Client.CloseIdleConnections()
	return a.Session.Close(ctx, func(token string) error {
		_, err := a.Send(ctx, token, bearer.Request{Method: http.MethodPost, Path: "/v1/auth/token/revoke", Body: map[string]string{"accessToken": token}})
		return err
	})
}
