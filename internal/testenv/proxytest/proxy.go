// Package proxytest stands between a client and a server on loopback, so that a test can delay, refuse or lose requests.
package proxytest

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// Interceptor answers a request itself, or passes it to the server.
type Interceptor func(answer http.ResponseWriter, request *http.Request, server http.Handler)

// Proxy passes requests on unchanged, until it is given an Interceptor. It stops when the test ends.
type Proxy struct {
	// URL is the address for the client.
	URL string

	front       *httptest.Server
	interceptor atomic.Pointer[Interceptor]
	watches     atomic.Int64
}

// Start starts a proxy to a plain HTTP server.
func Start(t testing.TB, address string) *Proxy {
	t.Helper()
	return start(t, address, http.DefaultTransport, (*httptest.Server).Start)
}

// StartForCluster starts a proxy to an API server, and also gives its address and CA. Clients need a token, since a certificate ends at the proxy.
func StartForCluster(t testing.TB, cluster *rest.Config) (*Proxy, *rest.Config) {
	t.Helper()
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(cluster))
	require.NoError(t, err)
	proxy := start(t, cluster.Host, transport, (*httptest.Server).StartTLS)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.front.Certificate().Raw})
	return proxy, &rest.Config{Host: proxy.URL, TLSClientConfig: rest.TLSClientConfig{CAData: ca}}
}

func start(t testing.TB, address string, transport http.RoundTripper, listen func(*httptest.Server)) *Proxy {
	t.Helper()
	target, err := url.Parse(address)
	require.NoError(t, err)
	quiet := log.New(io.Discard, "", 0)
	server := &httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.SetURL(target) },
		Transport: transport,
		ErrorLog:  quiet,
		// A server that is down gives no answer.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	proxy := &Proxy{}
	proxy.Intercept(nil)
	proxy.front = httptest.NewUnstartedServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		if request.URL.Query().Has("watch") {
			proxy.watches.Add(1)
			defer proxy.watches.Add(-1)
		}
		if intercept := *proxy.interceptor.Load(); intercept != nil {
			intercept(answer, request, server)
			return
		}
		server.ServeHTTP(answer, request)
	}))
	proxy.front.EnableHTTP2 = true
	proxy.front.Config.ErrorLog = quiet
	listen(proxy.front)
	proxy.URL = proxy.front.URL
	t.Cleanup(func() {
		proxy.Disconnect()
		proxy.front.Close()
	})
	return proxy
}

// Intercept hands the requests from now on to interceptor or, if that is nil, to the server.
func (p *Proxy) Intercept(interceptor Interceptor) { p.interceptor.Store(&interceptor) }

// Disconnect closes the clients' connections.
func (p *Proxy) Disconnect() { p.front.CloseClientConnections() }

// Watches counts the watches that are open through a proxy to an API server.
func (p *Proxy) Watches() int64 { return p.watches.Load() }
