package vault

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"inlay.dev/inlay/internal/retry"
)

const maxReasonLength = 300

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not one of Vault's")

// refusal is an answer with a status of 400 or above.
type refusal struct {
	status int
	// reason is Vault's own, on one line and without credentials.
	reason string
	// absent means that an engine looked, and holds nothing at the path.
	absent bool
}

func newRefusal(response *http.Response, body []byte, private []string) *refusal {
	refused := &refusal{status: response.StatusCode}
	var answer struct {
		Errors, Warnings []string
		Data             struct {
			Metadata struct {
				DeletionTime string `json:"deletion_time"`
				Destroyed    bool
			}
		}
	}
	// What is not Vault's JSON comes from a proxy or another server. It could be anything, so it is not quoted.
	if json.Unmarshal(body, &answer) != nil {
		return refused
	}
	deleted := answer.Data.Metadata.DeletionTime != "" || answer.Data.Metadata.Destroyed
	refused.absent = refused.status == http.StatusNotFound && len(answer.Errors) == 0 && (answer.Errors != nil || deleted)

	reason := strings.Join(append(answer.Errors, answer.Warnings...), "; ")
	for _, credential := range private {
		if credential != "" {
			reason = strings.ReplaceAll(reason, credential, "***")
		}
	}
	refused.reason = fmt.Sprintf("%.*s", maxReasonLength, oneLine(reason))
	return refused
}

// oneLine flattens the bulleted list in which Vault reports several errors.
func oneLine(reason string) string {
	if _, list, isList := strings.Cut(reason, " occurred:\n\t* "); isList {
		reason = strings.ReplaceAll(list, "\n\t* ", "; ")
	}
	return strings.Join(strings.Fields(reason), " ")
}

func (r *refusal) Error() string {
	status := strings.TrimSpace(fmt.Sprint(r.status, " ", http.StatusText(r.status)))
	switch {
	case r.status == http.StatusNotFound && strings.Contains(r.reason, "no handler for route"):
		return "nothing is mounted at this path (" + status + ")"
	case r.reason == "":
		return "the server answered " + status
	default:
		return r.reason + " (" + status + ")"
	}
}

func isDenied(err error) bool {
	refused, is := errors.AsType[*refusal](err)
	return is && refused.status == http.StatusForbidden
}

func isAbsent(err error) bool {
	refused, is := errors.AsType[*refusal](err)
	return is && refused.absent
}

// outage is a failure to get any answer, which another attempt may mend.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

func mayPass(err error) bool {
	if refused, is := errors.AsType[*refusal](err); is {
		// 412 comes from a replica that has not caught up.
		return refused.status == http.StatusTooManyRequests || refused.status == http.StatusPreconditionFailed ||
			refused.status >= http.StatusInternalServerError && refused.status != http.StatusNotImplemented
	}
	_, isOutage := errors.AsType[outage](err)
	return isOutage
}

func (c *connection) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for Vault: %w", context.Cause(ctx))
	}
	if held, is := errors.AsType[retry.HeldBack](err); is {
		return held
	}
	// The URL adds nothing, and may hold a password.
	if failed, is := errors.AsType[*url.Error](err); is {
		if failed.Timeout() {
			return fmt.Errorf("%s.server: no answer in time: %w", c.field, failed.Err)
		}
		err = failed.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s.server: its certificate is not trusted; check caBundle or caProvider: %w", c.field, err)
	}
	return outage{fmt.Errorf("%s.server: %w", c.field, err)}
}

func (c *connection) redirected(response *http.Response) error {
	target := "another address"
	if location, err := response.Location(); err == nil {
		target = location.Scheme + "://" + location.Host
	}
	return fmt.Errorf("%s.server: redirects to %s, where the store's credentials may not go; name the active node, or turn on request forwarding", c.field, target)
}
