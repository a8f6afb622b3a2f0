package webhook

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/Azure/go-ntlmssp"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

// ntlm gives each request a transport of its own, because the handshake must stay on one HTTP/1.1 connection.
type ntlm struct {
	name, password string
	base           *http.Transport
}

func newNTLM(ctx context.Context, credentials providers.Credentials, auth *v1.WebhookNTLMAuth) (func(*http.Transport) http.RoundTripper, error) {
	name, err := providers.SecretValue(ctx, credentials, auth.UsernameSecret)
	if err != nil {
		return nil, fmt.Errorf("usernameSecret: %w", err)
	}
	password, err := providers.SecretValue(ctx, credentials, auth.PasswordSecret)
	if err != nil {
		return nil, fmt.Errorf("passwordSecret: %w", err)
	}
	return func(base *http.Transport) http.RoundTripper { return ntlm{strings.TrimSpace(name), password, base} }, nil
}

func (n ntlm) RoundTrip(request *http.Request) (*http.Response, error) {
	own := onlyHTTP1(n.base)
	// The connection that still carries the answer is closed once it falls idle.
	defer own.CloseIdleConnections()

	request = request.Clone(request.Context())
	// That is how the negotiator takes credentials. It never sends them in this form.
	request.SetBasicAuth(n.name, n.password)
	return ntlmssp.Negotiator{RoundTripper: own}.RoundTrip(request)
}
