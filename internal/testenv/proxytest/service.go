package proxytest

import (
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Service passes TCP connections on as a Kubernetes Service does: each stays with the server that it first reached.
type Service struct {
	// Address is the host and port for the client.
	Address string

	target atomic.Pointer[target]
}

type target struct {
	address string
	silent  atomic.Bool
}

// StartService starts a Service for the server at a host and port. It stops when the test ends.
func StartService(t testing.TB, address string) *Service {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	service := &Service{Address: listener.Addr().String()}
	service.Switch(address)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go service.target.Load().serve(t.Context(), client)
		}
	}()
	return service
}

// Switch sends new connections to another server.
func (s *Service) Switch(address string) { s.target.Store(&target{address: address}) }

// Silence drops all that is sent to or by the present server, and closes nothing.
func (s *Service) Silence() { s.target.Load().silent.Store(true) }

func (t *target) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", t.address)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, end := context.WithCancel(ctx)
	defer end()
	for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
		go func() {
			if _, _ = io.Copy(mutable{to, &t.silent}, from); !t.silent.Load() {
				end()
			}
		}()
	}
	<-ctx.Done()
}

type mutable struct {
	io.Writer
	muted *atomic.Bool
}

func (m mutable) Write(data []byte) (int, error) {
	if m.muted.Load() {
		return len(data), nil
	}
	return m.Writer.Write(data)
}
