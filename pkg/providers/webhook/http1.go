package webhook

import (
	"net/http"
	"strings"
	"sync/atomic"
)

// onlyHTTP1 gives a copy of a transport that does not offer HTTP/2.
func onlyHTTP1(base *http.Transport) *http.Transport {
	own := base.Clone()
	own.TLSClientConfig.NextProtos, own.ForceAttemptHTTP2, own.TLSNextProto = []string{"http/1.1"}, false, nil
	return own
}

// http1Fallback turns to HTTP/1.1 once the server asks for it. IIS does so where it wants to renegotiate TLS or use NTLM, which HTTP/2 forbids.
type http1Fallback struct {
	base     *http.Transport
	required atomic.Bool
}

func newHTTP1Fallback(base *http.Transport) http.RoundTripper { return &http1Fallback{base: base} }

func (f *http1Fallback) RoundTrip(request *http.Request) (*http.Response, error) {
	if !f.required.Load() {
		response, err := f.base.RoundTrip(request)
		// net/http exports no type for the errors of HTTP/2.
		if err == nil || !strings.Contains(err.Error(), "HTTP_1_1_REQUIRED") {
			return response, err
		}
		f.required.Store(true)
		if request = request.Clone(request.Context()); request.Body != nil && request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
	own := onlyHTTP1(f.base)
	own.DisableKeepAlives = true
	return own.RoundTrip(request)
}
