package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"inlay.dev/inlay/internal/remote/storehttp"
)

// errUnreadable stands in for a parser's error, which could quote a secret.
var errUnreadable = errors.New("the server's answer is not that of a Kubernetes API server")

// connection sends requests to one API server.
type connection struct {
	access
	http   storehttp.Client
	client rest.Interface
}

func connect(access access, options storehttp.Options) (*connection, error) {
	// The address may hold a password, so the error does not quote it.
	errAddress := fmt.Errorf("%s: the server's address must be a URL such as https://cluster.example.com:6443", access.field)
	server, _, err := rest.DefaultServerUrlFor(access.config)
	if err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" {
		return nil, errAddress
	}
	options.TLS, options.Transport = access.tls, func(transport *http.Transport) http.RoundTripper {
		if access.config.Proxy != nil {
			transport.Proxy = access.config.Proxy
		}
		return transport
	}
	limited, err := storehttp.New(options)
	if err != nil {
		return nil, err
	}
	withLogin := *limited.Client
	if withLogin.Transport, err = rest.HTTPWrappersForConfig(access.config, limited.Transport); err != nil {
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
	return &connection{access: access, http: limited, client: core.RESTClient()}, nil
}

// authorize gives the token that the request will carry.
func (c *connection) authorize(ctx context.Context, request *rest.Request) (string, error) {
	token, err := c.config.BearerToken, request.Error()
	if err == nil && c.account != nil {
		token, err = c.account.token(ctx)
		request.SetHeader("Authorization", "Bearer "+token)
	}
	return token, err
}

// send decodes the answer to a request into answer.
func (c *connection) send(ctx context.Context, request *rest.Request, answer any) error {
	token, err := c.authorize(ctx, request)
	if err != nil {
		return err
	}
	// At a high verbosity the client logs every body.
	result := request.MaxRetries(0).Do(logr.NewContext(ctx, logr.Discard()))
	body, _ := result.Raw()
	failure, isAnswer := errors.AsType[*apierrors.StatusError](result.Error())
	switch {
	case isAnswer:
		if c.account != nil && apierrors.IsUnauthorized(failure) {
			c.account.forgetToken()
		}
		status := storehttp.StatusError{Code: int(failure.Status().Code)}
		if !apierrors.IsUnexpectedServerError(failure) {
			status.Message, status.Body = failure.Status().Message, body
		}
		return status.Err(token, c.config.Password)
	case errors.Is(result.Error(), storehttp.ErrResponseSize):
		return storehttp.ErrResponseSize
	case result.Error() != nil:
		return fmt.Errorf("%s: %w", c.field, storehttp.Cause(result.Error()))
	case json.Unmarshal(body, answer) != nil:
		return errUnreadable
	}
	return nil
}

// Close implements providers.Client.
func (c *connection) Close(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}
