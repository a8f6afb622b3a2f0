package bitwarden

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not one of bitwarden-sdk-server's")

// api makes the calls of bitwarden-sdk-server. Each has a JSON body, also a GET, and none has pages.
type api struct {
	address string
	header  http.Header
	client  storehttp.Client
}

// secret has only its ID and key when it comes from a list.
type secret struct{ ID, Key, Value, Note, ProjectID string }

// call is a request, in a form that syncs can share.
type call struct{ method, path, body string }

func newCall(method, path string, body any) call {
	return call{method, path, string(providers.CompactJSON(body))}
}

// sender sends a call, or shares the answer to an equal one.
type sender func(context.Context, call) ([]byte, error)

func (a api) send(ctx context.Context, request call) ([]byte, error) {
	if request.method != http.MethodGet {
		ctx = storehttp.AsWrite(ctx)
	}
	body, err := a.client.Send(ctx, request.method, a.address+request.path, a.header, request.body)
	if status := storehttp.StatusOf(err); status.Code != 0 {
		return nil, explain(status)
	}
	if err != nil {
		return nil, fmt.Errorf("%s.bitwardenServerSDKURL: %w", settingsPath, err)
	}
	return body, nil
}

func (send sender) one(ctx context.Context, request call) (found secret, _ error) {
	body, err := send(ctx, request)
	// Any JSON object would pass for an empty secret.
	if err == nil && (json.Unmarshal(body, &found) != nil || found.ID == "") {
		return secret{}, errUnreadable
	}
	return found, err
}

func (send sender) many(ctx context.Context, request call) ([]secret, error) {
	var answer struct{ Data []secret }
	body, err := send(ctx, request)
	if err == nil && (json.Unmarshal(body, &answer) != nil || answer.Data == nil) {
		return nil, errUnreadable
	}
	return answer.Data, err
}

func (send sender) get(ctx context.Context, id string) (secret, error) {
	return send.one(ctx, newCall(http.MethodGet, "/secret", map[string]string{"id": id}))
}

func (send sender) list(ctx context.Context, organization string) ([]secret, error) {
	return send.many(ctx, newCall(http.MethodGet, "/secrets", map[string]string{"organizationId": organization}))
}

// The SDK server answers 400 to every failure, with a text that may hold Bitwarden's own status.
var (
	innerStatus  = regexp.MustCompile(`\[([45]\d\d)[ \]]`)
	refusedToken = regexp.MustCompile(`(?i)invalid_client|invalid_grant|access token is not in a valid format`)
)

// explain repeats none of that text, in which the SDK may quote a value.
func explain(status storehttp.StatusError) error {
	if status.Code != http.StatusBadRequest || !bytes.HasPrefix(status.Body, []byte("failed to ")) {
		return status.Err()
	}
	isLogin := bytes.HasPrefix(status.Body, []byte("failed to login"))
	inner := storehttp.StatusError{Server: "Bitwarden"}
	if match := innerStatus.FindSubmatch(status.Body); match != nil {
		inner.Code, _ = strconv.Atoi(string(match[1]))
	}
	switch {
	case isLogin && refusedToken.Match(status.Body):
		return providers.CredentialError{Cause: fmt.Errorf("%s.auth.secretRef.credentials: the access token is not valid, has expired or is for another region", settingsPath)}
	case inner.Code == 0 && (isLogin || bytes.Contains(status.Body, []byte("error sending request"))):
		status.Temporary, status.Message = true, "it cannot reach Bitwarden, or log in there; check apiURL and identityURL"
	case inner.Code == 0:
		status.Message = "Bitwarden's SDK refused the request"
	case isLogin && !inner.IsTemporary():
		return storehttp.LoginFailure("logging in: "+inner.Error(), &inner)
	default:
		return inner.Err()
	}
	return status.Err()
}

// isDeclined knows Bitwarden's throttling behind the SDK server's 400.
func isDeclined(answer *storehttp.StatusError) bool {
	return storehttp.StatusOf(explain(*answer)).Code == http.StatusTooManyRequests
}
