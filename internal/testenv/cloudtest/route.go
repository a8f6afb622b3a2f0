// Package cloudtest plays cloud services on loopback, under their real names.
package cloudtest

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Key is an RSA key for any client or server that needs one.
var Key = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// Route connects every host name to the handler until the test ends, for clients made from http.DefaultTransport after the call.
// The SDKs then choose their own endpoints, and still nothing leaves the machine. It gives the handler's own address,
// which also stands in for Google's metadata server. Like t.Setenv, it rules out t.Parallel.
func Route(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	own := server.Listener.Addr().String()
	t.Setenv("GCE_METADATA_HOST", own)

	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			address = own
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	original := http.DefaultTransport
	http.DefaultTransport = &http.Transport{DialContext: dial, DialTLSContext: dial}
	t.Cleanup(func() { http.DefaultTransport = original })
	return own
}

// Object is a JSON object of a service's.
type Object = map[string]any

// Answer writes a JSON answer.
func Answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Bearer gives the access token of a request.
func Bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}
