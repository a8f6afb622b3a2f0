package download

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
	"oras.land/oras-go/v2/registry/remote/retry"

	"inlay.dev/inlay/internal/remote/storehttp"
)

const (
	maxArchive, maxIndex = 32 << 20, 128 << 20
	maxRedirects         = 5
	timeout              = 3 * time.Minute
)

// newHTTPClient takes only storehttp's connections, which reach no link-local address: whoever proposes a change chooses the URL.
// Its client would not do, since indexes outgrow its limit, and archives are served by way of other hosts.
func newHTTPClient(config *tls.Config) *http.Client {
	var connections *http.Transport
	// Only retry settings can fail it.
	_, _ = storehttp.New(storehttp.Options{TLS: config, Namespaced: true, Transport: func(base *http.Transport) http.RoundTripper {
		connections = base
		return base
	}})
	connections.ResponseHeaderTimeout = storehttp.RequestTimeout
	return &http.Client{Transport: retry.NewTransport(guard{connections}), Timeout: timeout, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		first := earlier[0].URL
		switch next.Header.Del("Referer"); {
		case len(earlier) > maxRedirects:
			return errors.New("it redirects too often")
		case first.Scheme == "https" && next.URL.Scheme != "https":
			return errors.New("it redirects from HTTPS to HTTP")
		case next.URL.Host != first.Host:
			next.Header.Del("Authorization")
		}
		return nil
	}}
}

// guard keeps a login from crossing a network unencrypted, as insecure: true in a pull request would have it.
type guard struct{ next http.RoundTripper }

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, _, hasLogin := request.BasicAuth(); hasLogin && request.URL.Scheme != "https" && !isLoopback(request.URL.Hostname()) {
		return nil, errors.New("a login is sent only over HTTPS")
	}
	request = request.Clone(request.Context())
	storehttp.SetUserAgent(request)
	return g.next.RoundTrip(request)
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

func readAtMost(reader io.Reader, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(reader, limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge(limit)
	}
	return content, err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the download is larger than the limit of %d MiB", limit>>20)
}

func statusError(code int, login string) error {
	if code == http.StatusUnauthorized || code == http.StatusForbidden {
		return fmt.Errorf("it answers %d %s; log in with %s", code, http.StatusText(code), login)
	}
	return fmt.Errorf("it answers %d %s", code, http.StatusText(code))
}

// describe drops URLs, which may be signed, and the server's own words, which may repeat a login.
func describe(err error) error {
	if answer, answered := errors.AsType[*errcode.ErrorResponse](err); answered {
		return statusError(answer.StatusCode, "helm registry login")
	}
	if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return statusError(http.StatusUnauthorized, "helm registry login")
	}
	if errors.Is(err, storehttp.ErrLinkLocal) {
		return errors.New("the address is link-local")
	}
	if failed, hasURL := errors.AsType[*url.Error](err); hasURL {
		return failed.Err
	}
	return err
}
