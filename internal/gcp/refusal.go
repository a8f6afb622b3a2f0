package gcp

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"inlay.dev/inlay/pkg/providers"
)

const maxMessageLength = 400

// Refusal is an answer that is not a success. Google's libraries would quote its whole body, whoever wrote that.
type Refusal struct {
	Host string
	Code int
	// Status, such as NOT_FOUND, and Message are empty unless the answer is an error of Google's.
	Status, Message string
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("%s answered %d %s", r.Host, r.Code, cmp.Or(r.Status, http.StatusText(r.Code)))
	if r.Message == "" {
		return text
	}
	return fmt.Sprintf("%s: %.*s", text, maxMessageLength, strings.Join(strings.Fields(r.Message), " "))
}

// refusing turns each answer that is not a success into a Refusal.
type refusing struct{ next http.RoundTripper }

func (t refusing) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	refusal := &Refusal{Host: request.URL.Host, Code: response.StatusCode}
	body, _ := io.ReadAll(response.Body)
	if !strings.HasSuffix(request.URL.Hostname(), "."+universe) || !gjson.ValidBytes(body) {
		return nil, refusal.judged()
	}
	// The APIs answer with an object, and the OAuth endpoints with two strings.
	answer := gjson.ParseBytes(body)
	refusal.Status = cmp.Or(answer.Get("error.status").Str, answer.Get("error").Str)
	refusal.Message = cmp.Or(answer.Get("error.message").Str, answer.Get("error_description").Str)
	return nil, refusal.judged()
}

// Cause takes the request's URL, and the library's words around it, off an error.
func Cause(err error) error {
	if failed, is := errors.AsType[*url.Error](err); is {
		return failed.Err
	}
	return err
}

// judged marks the refusal of a token, or of what an OAuth endpoint was given for one.
func (r *Refusal) judged() error {
	if r.Code == http.StatusUnauthorized || r.Status == "invalid_grant" || r.Status == "invalid_client" {
		return providers.CredentialError{Cause: r}
	}
	return r
}
