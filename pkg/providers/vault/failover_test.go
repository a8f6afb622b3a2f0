package vault

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv/proxytest"
	"inlay.dev/inlay/internal/testenv/vaulttest"
	"inlay.dev/inlay/pkg/providers/providertest"
)

// listen puts TLS before a Vault, with one certificate for all.
func listen(t *testing.T, node *vaulttest.Server, http2 bool) *httptest.Server {
	listener := httptest.NewUnstartedServer(providertest.Proxy(t, node.Address, nil))
	listener.EnableHTTP2, listener.Config.ErrorLog = http2, log.New(io.Discard, "", 0)
	listener.StartTLS()
	t.Cleanup(listener.Close)
	return listener
}

// The old node keeps its connections, so a read that stayed on one would fail.
func TestReadsFollowAFailover(t *testing.T) {
	t.Parallel()
	old, err := vaulttest.Start()
	require.NoError(t, err)
	defer old.Stop()
	require.NoError(t, prepare(old))

	var reads []func()
	for _, test := range []struct {
		reason                   string
		http2, silent, noRetries bool
	}{
		{reason: "sealed, HTTP/1"},
		{reason: "sealed, HTTP/2", http2: true},
		{reason: "silent, HTTP/1", silent: true},
		{reason: "silent, HTTP/2", http2: true, silent: true},
		{reason: "silent, where only a ping can tell", http2: true, silent: true, noRetries: true},
	} {
		first := listen(t, old, test.http2)
		service := proxytest.StartService(t, first.Listener.Addr().String())
		store := newSetup(t)
		store.Server, store.CABundle = "https://"+service.Address, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: first.Certificate().Raw})
		if test.noRetries {
			store.retry.MaxRetries = new(int32(0))
		}
		client := store.open()
		requireGreeting(t, client)
		if test.silent {
			service.Silence()
		}
		service.Switch(listen(t, server, test.http2).Listener.Addr().String())
		reads = append(reads, func() {
			_, err := client.Get(t.Context(), greeting)
			if test.noRetries {
				require.ErrorContains(t, err, "the connection ended", "and not at the time limit")
				_, err = client.Get(t.Context(), greeting)
			}
			assert.NoError(t, err, test.reason)
		})
	}
	require.NoError(t, old.Client.Sys().Seal())
	var all sync.WaitGroup
	for _, read := range reads {
		all.Go(read)
	}
	all.Wait()
}
