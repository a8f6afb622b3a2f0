package webhook

import (
	"context"
	"crypto/tls"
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
	tls            *tls.Config
}

func newNTLM(ctx context.Context, credentials providers.Credentials, auth *v1.WebhookNTLMAuth, config *tls.Config) (http.RoundTripper, error) {
	name, err := providers.SecretValue(ctx, credentials, auth.UsernameSecret)
	if err != nil {
		return nil, fmt.Errorf("usernameSecret: %w", err)
	}
	password, err := providers.SecretValue(ctx, credentials, auth.PasswordSecret)
	if err != nil {
		return nil, fmt.Errorf("passwordSecret: %w", err)
	}
	return ntlm{name: strings.TrimSpace(name), password: password, tls: config}, nil
}

func (n ntlm) RoundTrip(request *http.Request) (*http.Response, error) {
	config := n.tls.Clone()
	config.NextProtos = []string{"http/1.1"}
	own := providers.HTTPClient(config)
	// The connection that still carries the answer is closed once it falls idle.
	defer own.CloseIdleConnections()

	request = request.Clone(request.Context())
	// That is how the negotiator takes credentials. It never sends them in this form.
	request.SetBasicAuth(n.name, n.password)
	return ntlmssp.Negotiator{RoundTripper: own.Transport}.RoundTrip(request)
}
