package kubernetes

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/retry"
	"inlay.dev/inlay/pkg/providers"
)

const maxReasonLength = 500

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not that of a Kubernetes API server")

// connection sends requests to one API server.
type connection struct {
	access
	http   *http.Client
	client rest.Interface
	policy retry.Policy
}

func connect(access access, policy retry.Policy) (*connection, error) {
	// The address may hold a password, so the error does not quote it.
	errAddress := fmt.Errorf("%s: the server's address must be a URL such as https://cluster.example.com:6443", access.field)
	server, _, err := rest.DefaultServerUrlFor(access.config)
	if err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" {
		return nil, errAddress
	}
	limited := providers.HTTPClient(access.tls, func(transport *http.Transport) {
		if access.config.Proxy != nil {
			transport.Proxy = access.config.Proxy
		}
	})
	withLogin := *limited
	if withLogin.Transport, err = rest.HTTPWrappersForConfig(access.config, retry.Heed(limited.Transport)); err != nil {
		return nil, fmt.Errorf("%s: %w", access.field, err)
	}
	core, err := corev1client.NewForConfigAndClient(&rest.Config{
		Host:          server.String(),
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
		// The server sets the pace, with 429 and Retry-After.
		QPS:            -1,
		WarningHandler: rest.NoWarnings{},
	}, &withLogin)
	if err != nil {
		return nil, errAddress
	}
	return &connection{access: access, http: limited, client: core.RESTClient(), policy: policy}, nil
}

// send decodes the answer to a request into answer. The request is built anew for each attempt.
func (c *connection) send(ctx context.Context, build func(rest.Interface) *rest.Request, answer any) error {
	// At a high verbosity the client logs every body.
	ctx = logr.NewContext(ctx, logr.Discard())
	return c.policy.Run(ctx, mayPass, func() error {
		request, token := build(c.client).MaxRetries(0), c.config.BearerToken
		err := request.Error()
		if err == nil && c.account != nil {
			token, err = c.account.token(ctx)
			request.SetHeader("Authorization", "Bearer "+token)
		}
		if err != nil {
			return err
		}
		result := request.Do(ctx)
		if err := result.Error(); err != nil {
			if c.account != nil && apierrors.IsUnauthorized(err) {
				c.account.forgetToken()
			}
			return c.explain(ctx, err, token)
		}
		if body, _ := result.Raw(); json.Unmarshal(body, answer) != nil {
			return errUnreadable
		}
		return nil
	})
}

// refusal is an answer that is not a success.
type refusal struct {
	status int
	// reason and subject are set only if the answer is an API server's own.
	reason  string
	subject metav1.StatusDetails
}

func (r *refusal) Error() string {
	status := strings.TrimSpace(fmt.Sprint(r.status, " ", http.StatusText(r.status)))
	if r.reason == "" {
		return "the server answered " + status
	}
	return r.reason + " (" + status + ")"
}

// outage is a failure to get any answer, which another attempt may mend.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

func (c *connection) explain(ctx context.Context, err error, token string) error {
	if answer, is := errors.AsType[*apierrors.StatusError](err); is {
		refused := newRefusal(answer, token, c.config.Password)
		if refused.status == http.StatusUnauthorized {
			return providers.CredentialError{Cause: refused}
		}
		return refused
	}
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for the API server: %w", context.Cause(ctx))
	}
	if errors.Is(err, providers.ErrResponseSize) {
		return providers.ErrResponseSize
	}
	// The URL adds nothing.
	if failed, is := errors.AsType[*url.Error](err); is {
		err = failed.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%s: the server's certificate is not trusted: %w", c.field, err)
	}
	if held, is := errors.AsType[retry.HeldBack](err); is {
		return held
	}
	return outage{fmt.Errorf("%s: %w", c.field, err)}
}

func newRefusal(answer *apierrors.StatusError, private ...string) *refusal {
	status := answer.Status()
	refused := &refusal{status: int(status.Code)}
	// What is not a Status comes from a proxy or another server. It could be anything, so it is not quoted.
	if apierrors.IsUnexpectedServerError(answer) {
		return refused
	}
	for _, credential := range private {
		if credential != "" {
			status.Message = strings.ReplaceAll(status.Message, credential, "***")
		}
	}
	refused.reason = fmt.Sprintf("%.*s", maxReasonLength, strings.Join(strings.Fields(status.Message), " "))
	if status.Details != nil {
		refused.subject = *status.Details
	}
	return refused
}

func mayPass(err error) bool {
	if refused, is := errors.AsType[*refusal](err); is {
		return refused.status == http.StatusTooManyRequests || refused.status >= http.StatusInternalServerError
	}
	_, isOutage := errors.AsType[outage](err)
	return isOutage
}

// Close implements providers.Client.
func (c *connection) Close(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}
