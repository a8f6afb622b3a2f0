package gcpauth

import (
	"cmp"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

// statusChecker turns each answer that is not a success into a *storehttp.StatusError. Google's libraries would quote its whole body.
type statusChecker struct{ next http.RoundTripper }

func (t statusChecker) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	status := storehttp.StatusError{Server: request.URL.Host, Code: response.StatusCode}
	if body, _ := io.ReadAll(response.Body); strings.HasSuffix(request.URL.Hostname(), "."+universe) && gjson.ValidBytes(body) {
		// The APIs answer with an object, and the OAuth endpoints with two strings.
		answer := gjson.ParseBytes(body)
		status.Reason = cmp.Or(answer.Get("error.status").Str, answer.Get("error").Str)
		status.Message = cmp.Or(answer.Get("error.message").Str, answer.Get("error_description").Str)
	}
	if status.Reason == "invalid_grant" || status.Reason == "invalid_client" {
		return nil, providers.CredentialError{Cause: status.Err()}
	}
	return nil, status.Err()
}
