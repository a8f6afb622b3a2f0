package kubernetes

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/providers"
)

const (
	// tokenLifetime is the shortest that the API server grants.
	tokenLifetime = 10 * time.Minute
	tokenUse      = tokenLifetime / 2
)

// access is all that it takes to reach an API server and log in.
type access struct {
	// field is the spec path of the server's address.
	field string
	// config gives the address, the proxy and the credentials that go into headers.
	config  *rest.Config
	tls     *tls.Config
	account *account
}

// fromSettings reads server and auth. Its errors start with the name of a field.
func fromSettings(ctx context.Context, credentials providers.Credentials, settings *v1.KubernetesProvider) (access, error) {
	address := cmp.Or(strings.TrimSpace(settings.Server.URL), "kubernetes.default")
	// The client would take a bare host for a plain HTTP one.
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	found := access{field: settingsPath + ".server.url", config: &rest.Config{Host: address}}
	var err error
	if found.tls, err = providers.TLSConfig(ctx, credentials, settings.Server.CABundle, settings.Server.CAProvider); err != nil {
		return found, fmt.Errorf("server.%w", err)
	}
	switch auth := settings.Auth; {
	case auth.Token != nil:
		if found.config.BearerToken, err = providers.SecretToken(ctx, credentials, auth.Token.BearerToken); err != nil {
			return found, fmt.Errorf("auth.token.bearerToken: %w", err)
		}
	case auth.ServiceAccount != nil:
		found.account = &account{credentials: credentials, selector: *auth.ServiceAccount}
	case auth.Cert != nil:
		found.tls.Certificates, err = readKeyPair(ctx, credentials, auth.Cert)
	default:
		err = errors.New("auth: needs token, cert or serviceAccount")
	}
	return found, err
}

func readKeyPair(ctx context.Context, credentials providers.Credentials, refs *v1.KubernetesCertAuth) ([]tls.Certificate, error) {
	certificate, err := providers.SecretValue(ctx, credentials, refs.ClientCert)
	if err != nil {
		return nil, fmt.Errorf("auth.cert.clientCert: %w", err)
	}
	key, err := providers.SecretValue(ctx, credentials, refs.ClientKey)
	if err != nil {
		return nil, fmt.Errorf("auth.cert.clientKey: %w", err)
	}
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		return nil, fmt.Errorf("auth.cert: %w", err)
	}
	return []tls.Certificate{pair}, nil
}

// account keeps a token of a ServiceAccount for half of its life.
type account struct {
	credentials providers.Credentials
	selector    v1.ServiceAccountSelector
	current     atomic.Pointer[issuedToken]
}

type issuedToken struct {
	text   string
	issued time.Time
}

func (a *account) token(ctx context.Context) (string, error) {
	if current := a.current.Load(); current != nil && time.Since(current.issued) < tokenUse {
		return current.text, nil
	}
	token, err := a.credentials.Token(ctx, a.selector, tokenLifetime)
	if err != nil {
		return "", fmt.Errorf("%s.auth.serviceAccount: %w", settingsPath, err)
	}
	a.current.Store(&issuedToken{text: token, issued: time.Now()})
	return token, nil
}

func (a *account) forgetToken() { a.current.Store(nil) }
