package storehttp

import (
	"context"
	"net"
	"net/http"
	"slices"
	"time"
)

const (
	maxIdleConnections = 32
	// These notice a server that has gone without closing its connections, as after a failover.
	dialTimeout            = 10 * time.Second
	pingAfter, pingTimeout = 5 * time.Second, 5 * time.Second
)

// connections is one set of a store's connections. A Service keeps each connection on the pod that it first reached,
// so after a failure the whole set is replaced. To close the idle ones would not do: an HTTP/2 connection may never be idle.
type connections struct {
	base   *http.Transport
	client http.Client
}

func (t *transport) newConnections() *connections {
	base, config := t.defaults.Clone(), t.options.TLS
	base.TLSClientConfig, base.MaxIdleConnsPerHost = config.Clone(), maxIdleConnections
	// A config that names its protocols gets no others.
	base.ForceAttemptHTTP2 = config == nil || len(config.NextProtos) == 0 || slices.Contains(config.NextProtos, "h2")
	base.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout}
	dial := base.DialContext
	if t.options.Namespaced {
		dial = tenantDialer.DialContext
	}
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		return dial(ctx, network, address)
	}
	var next http.RoundTripper = base
	if t.options.Transport != nil {
		next = t.options.Transport(base)
	}
	return &connections{base: base, client: http.Client{Transport: next, CheckRedirect: stayOnHost, Timeout: t.options.Timeout}}
}

// reconnect has later requests open new connections. Those under way go on.
func (t *transport) reconnect(old *connections) {
	if t.current.Load() == old {
		t.current.CompareAndSwap(old, t.newConnections())
	}
	old.base.CloseIdleConnections()
}

// release closes what a request has left open in a set that was replaced meanwhile.
func (t *transport) release(used *connections) {
	if t.current.Load() != used {
		used.base.CloseIdleConnections()
	}
}

func (t *transport) CloseIdleConnections() { t.current.Load().base.CloseIdleConnections() }
