package onepasswordsdk

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/1password/onepassword-sdk-go"

	"inlay.dev/inlay/internal/remote/storehttp"
)

var errUnknown = errors.New("1Password's SDK failed, with a message that is not shown because it could quote a value")

// knownFailures are phrases of the SDK, whose errors are plain text. Only the phrase is shown. The first that matches counts.
var knownFailures = []struct {
	code    int
	phrases []string
}{
	{http.StatusTooManyRequests, []string{"rate limit exceeded", "too many requests"}},
	{http.StatusUnauthorized, []string{"invalid service account token", "bad service account token", "service account token", "not authenticated", "failed to authenticate"}},
	{http.StatusForbidden, []string{"don't have the right permissions", "do not have the right permissions", "not sufficient permissions"}},
	{http.StatusConflict, []string{"conflict occurred on the server", "incorrect item version", "incorrectitemversion"}},
	{http.StatusNotFound, []string{
		"item couldn't be found", "vault couldn't be found", "environment couldn't be found", "file couldn't be found", "resource not found", "not in an active state",
	}},
	// These hold until the item changes.
	{http.StatusUnprocessableEntity, []string{
		"field cannot be found", "no section matched", "more than one field matched", "invalid character in secret reference",
		"secret reference has invalid format", "secret reference has invalid query parameter",
	}},
	{http.StatusBadRequest, []string{"unable to generate one-time", "invalid user input", "size exceeds the limit"}},
	{http.StatusServiceUnavailable, []string{
		"error sending request", "request timeout", "deadline exceeded", "no such host", "dial tcp", "connection reset", "proxyconnect", "tls: ", ": eof",
	}},
}

var httpStatus = regexp.MustCompile(`http status\D{0,16}([45]\d\d)\b`)

// explain gives an error of the SDK as the status by which Inlay tells an outage from the failure of one key.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if _, is := errors.AsType[*onepassword.RateLimitExceededError](err); is {
		return &storehttp.StatusError{Server: "1Password", Code: http.StatusTooManyRequests, Message: "the hourly or daily quota is used up"}
	}
	text := strings.ToLower(err.Error())
	for _, known := range knownFailures {
		for _, phrase := range known.phrases {
			if strings.Contains(text, phrase) {
				return storehttp.StatusError{Server: "1Password's SDK", Code: known.code, Message: strings.Trim(phrase, ": ")}.Err()
			}
		}
	}
	if match := httpStatus.FindStringSubmatch(text); match != nil {
		code, _ := strconv.Atoi(match[1])
		return storehttp.StatusError{Server: "1Password", Code: code}.Err()
	}
	return errUnknown
}
