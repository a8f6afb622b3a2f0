package webhook

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/pkg/providers"
	"inlay.dev/inlay/pkg/providers/providertest"
)

func certificateOf(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

// Go's server cannot renegotiate. OpenSSL's does when it reads an r, and sends any other input to its client.
func TestAServerThatRenegotiates(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	pair := filepath.Join(t.TempDir(), "pair.pem")
	require.NoError(t, os.WriteFile(pair, append(certificateOf(lender), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	address, err := testenv.FreeAddress()
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	server := exec.CommandContext(ctx, testenv.Program(t, "openssl"), "s_server", "-accept", address, "-cert", pair, "-tls1_2", "-state")
	input, err := server.StdinPipe()
	require.NoError(t, err)
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	server.Stderr = server.Stdout
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	lines := bufio.NewScanner(output)
	after := func(awaited, send string) {
		for !strings.Contains(lines.Text(), awaited) {
			require.True(t, lines.Scan(), "openssl did not print %q", awaited)
		}
		_, err := io.WriteString(input, send)
		require.NoError(t, err)
	}
	after("ACCEPT", "")

	client := providertest.Open(t, onLoopback, storeConfig(v1.WebhookProvider{URL: "https://" + address + "/{{ .remoteRef.key }}", CABundle: certificateOf(lender)}, nil))
	for _, key := range []string{"first", "second"} {
		answer := make(chan string, 1)
		go func() {
			value, err := client.Get(ctx, providers.Ref{Key: key})
			if !assert.NoError(t, err) {
				cancel()
			}
			answer <- string(value)
		}()
		after("GET /"+key, "r\n")
		after("read client hello", "")
		after("write finished", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
		assert.Equal(t, "ok", <-answer)
	}
}

func TestAServerThatAsksForHTTP1(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(echoBody))
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, connection *tls.Conn, _ http.Handler) {
		frames := http2.NewFramer(connection, connection)
		_, err := io.ReadFull(connection, make([]byte, len(http2.ClientPreface)))
		for err = errors.Join(err, frames.WriteSettings()); err == nil; {
			var frame http2.Frame
			if frame, err = frames.ReadFrame(); err == nil && frame.Header().Type == http2.FrameHeaders {
				err = frames.WriteRSTStream(frame.Header().StreamID, http2.ErrCodeHTTP11Required)
			}
		}
	}}
	server.StartTLS()
	t.Cleanup(server.Close)

	// The bundle is also encoded once too often.
	bundle := base64.StdEncoding.AppendEncode(nil, certificateOf(server))
	client := providertest.Open(t, onLoopback, storeConfig(v1.WebhookProvider{URL: server.URL, Method: "POST", Body: "{{ .remoteRef.key }}", CABundle: bundle}, nil))
	for _, key := range []string{"first", "second"} {
		value, err := client.Get(t.Context(), providers.Ref{Key: key})
		require.NoError(t, err)
		assert.Equal(t, key, string(value))
	}
}
