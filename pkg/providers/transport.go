package providers

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/requests"
)

// A store's address is a tenant's input, so no answer may take unbounded memory or time.
const (
	// MaxResponseSize is the most that is read of one answer from a store.
	MaxResponseSize = 16 << 20
	// RequestTimeout is the longest that one request to a store may take.
	RequestTimeout = 30 * time.Second

	maxRedirects       = 5
	maxIdleConnections = 32
)

// ErrResponseSize ends the reading of an answer that passes MaxResponseSize.
var ErrResponseSize = fmt.Errorf("the answer is larger than the limit of %d MiB", MaxResponseSize>>20)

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
	if !config.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(bundle, []byte("\ufeff"))) {
		return nil, fmt.Errorf("%s: holds no PEM certificate", field)
	}
	return config, nil
}

// HTTPClient makes a client that limits the size and time of each answer, and follows no redirect to another host or scheme.
// A nil config trusts the system's certificates. Close its idle connections when the store closes.
func HTTPClient(config *tls.Config, adjustments ...func(*http.Transport)) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config
	// A config that names its protocols gets no others.
	transport.ForceAttemptHTTP2 = config == nil || len(config.NextProtos) == 0 || slices.Contains(config.NextProtos, "h2")
	transport.MaxIdleConnsPerHost = maxIdleConnections
	for _, adjust := range adjustments {
		adjust(transport)
	}
	return &http.Client{Transport: limitedTransport{transport}, Timeout: RequestTimeout, CheckRedirect: stayOnHost}
}

func stayOnHost(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		return errors.New("the store redirects to another host, where its credentials may not go")
	}
	if len(earlier) > maxRedirects {
		return fmt.Errorf("the store redirects more than %d times", maxRedirects)
	}
	return nil
}

type limitedTransport struct{ *http.Transport }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
	requests.Report(request, response)
	if err == nil {
		response.Body = limitedBody{http.MaxBytesReader(nil, response.Body, MaxResponseSize)}
	}
	return response, err
}

type limitedBody struct{ io.ReadCloser }

func (b limitedBody) Read(buffer []byte) (int, error) {
	count, err := b.ReadCloser.Read(buffer)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = ErrResponseSize
	}
	return count, err
}
