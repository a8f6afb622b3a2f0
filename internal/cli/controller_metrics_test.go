package cli

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"inlay.dev/inlay/internal/secrets/notify"
	"inlay.dev/inlay/internal/testenv"
)

// secured gives a process with --metrics-secure, and a client that trusts its certificate alone.
func secured(t *testing.T, flags ...string) (*process, *http.Client) {
	t.Helper()
	folder := t.TempDir()
	chain, key, err := cert.GenerateSelfSignedCertKey("inlay", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a.crt"), chain, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a.key"), key, 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)

	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	running := &process{flags: newControllerFlags(set)}
	require.NoError(t, set.Parse(append(flags, "--metrics-secure", "--metrics-cert-dir="+folder, "--metrics-cert-name=a.crt", "--metrics-key-name=a.key")))
	running.tls, err = running.flags.serving.tls(t.Context())
	require.NoError(t, err)
	return running, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

func TestTheRefreshEndpointHasTheCertificateOfTheMetrics(t *testing.T) {
	running, client := secured(t, "--refresh-addr=127.0.0.1:0")
	listener, err := running.listenForRefresh(t.Context())
	require.NoError(t, err)
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("right"), 0o600))
	server := notify.NewServer(notify.TokenFile(token), nil, prometheus.NewRegistry())
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	for scheme, status := range map[string]int{"https": http.StatusUnauthorized, "http": http.StatusBadRequest} {
		response, err := client.Post(scheme+"://"+listener.Addr().String()+"/refresh", "application/json", nil)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, status, response.StatusCode, scheme)
	}
}

func TestTheMetricsFlagsReachTheListener(t *testing.T) {
	for auth, status := range map[string]int{"false": http.StatusOK, "true": http.StatusUnauthorized} {
		address, err := testenv.FreeAddress()
		require.NoError(t, err)
		running, client := secured(t, "--metrics-addr="+address, "--metrics-auth="+auth)
		// A request with no token needs no API server.
		server, err := metricsserver.NewServer(running.metricsOptions(), &rest.Config{Host: address}, client)
		require.NoError(t, err)
		go func() { _ = server.Start(t.Context()) }()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			response, err := client.Get("https://" + address + "/metrics")
			require.NoError(c, err)
			defer response.Body.Close()
			assert.Equal(c, status, response.StatusCode)
		}, testenv.Patience, testenv.Poll)
	}
}
