package providers

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/plaintext"
	"inlay.dev/inlay/internal/remote/storehttp"
)

// TLSConfig trusts the certificates in bundle, or else those in provider's object, or else the system's.
// Its errors start with the name of the field.
func TLSConfig(ctx context.Context, credentials Credentials, bundle []byte, provider *v1.CAProvider) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	field := "caBundle"
	if len(bundle) == 0 {
		if provider == nil {
			return config, nil
		}
		field = "caProvider"
		object, err := credentials.Object(ctx, provider.Reference())
		if err == nil {
			bundle, err = object.Value(provider.Key)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field, err)
		}
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(withoutBase64(plaintext.Decode(bundle))) {
		return nil, fmt.Errorf("%s: holds no PEM certificate", field)
	}
	return config, nil
}

// withoutBase64 decodes a bundle that was encoded once too often, which External Secrets Operator accepts. PEM itself is never valid base64.
func withoutBase64(bundle []byte) []byte {
	if decoded, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(bundle)); err == nil {
		return decoded
	}
	return bundle
}

// HTTPClient makes a client for a server whose address no tenant chooses. It limits the size and time of each answer, follows no
// redirect to another host or scheme, and repeats no request. A nil config trusts the system's certificates.
func HTTPClient(config *tls.Config, adjustments ...func(*http.Transport)) *http.Client {
	// These retry settings are valid.
	client, _ := storehttp.New(storehttp.Options{TLS: config, Retry: &v1.RetrySettings{MaxRetries: new(int32(0))}, Transport: func(transport *http.Transport) http.RoundTripper {
		for _, adjust := range adjustments {
			adjust(transport)
		}
		return transport
	}})
	return client.Client
}

// HTTPOptions are those of the store's own client.
func (c Config) HTTPOptions() storehttp.Options {
	return storehttp.Options{Retry: c.Spec.RetrySettings, Namespaced: c.Store.Namespace != ""}
}
