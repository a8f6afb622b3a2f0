package serving_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"inlay.dev/inlay/internal/serving"
	"inlay.dev/inlay/internal/testenv"
	"inlay.dev/inlay/internal/testenv/kubetest"
)

func TestTheCertificateFollowsItsFiles(t *testing.T) {
	files := serving.Certificate{Dir: t.TempDir(), CertName: "a.crt", KeyName: filepath.Join(t.TempDir(), "a.key")}
	issue := func(host string) {
		chain, key, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(files.Dir, files.CertName), chain, 0o600))
		require.NoError(t, os.WriteFile(files.KeyName, key, 0o600))
	}
	hostOf := func(config *tls.Config) string {
		served, err := config.GetCertificate(nil)
		require.NoError(t, err)
		return served.Leaf.DNSNames[0]
	}
	config, err := files.TLS(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "localhost", hostOf(config))

	issue("first")
	config, err = files.TLS(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "first", hostOf(config))
	issue("second")
	require.Eventually(t, func() bool { return hostOf(config) == "second" }, testenv.Patience, testenv.Poll)

	files.KeyName = "absent.key"
	_, err = files.TLS(t.Context())
	require.ErrorContains(t, err, "absent.key")
}

func TestTheGuardAsksTheAPIServer(t *testing.T) {
	cluster, err := kubetest.Start()
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	shell, err := cluster.NewShell(t.TempDir())
	require.NoError(t, err)
	namespace := cluster.Namespace(t)
	create := func(args ...string) string {
		output, err := shell.Run(t.Context(), "", "kubectl", append([]string{"create", "--namespace=" + namespace}, args...)...)
		require.NoError(t, err)
		return output
	}
	create("serviceaccount", "reader")
	create("serviceaccount", "other")
	create("clusterrole", "reader", "--verb=get", "--non-resource-url=/metrics")
	create("clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount="+namespace+":reader")
	reader, other := create("token", "reader"), create("token", "other")

	guarded := func(config *rest.Config) func(path, token string) int {
		client, err := rest.HTTPClientFor(config)
		require.NoError(t, err)
		guard, err := serving.NewGuard(config, client)
		require.NoError(t, err)
		handler := guard.Protect(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
		return func(path, token string) int {
			request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+token)
			handler.ServeHTTP(answer, request)
			return answer.Code
		}
	}
	get := guarded(cluster.Config)
	require.Eventually(t, func() bool { return get("/metrics", reader) == http.StatusNoContent }, testenv.Patience, testenv.Poll)
	assert.Equal(t, http.StatusForbidden, get("/other", reader))
	assert.Equal(t, http.StatusForbidden, get("/metrics", other))
	assert.Equal(t, http.StatusUnauthorized, get("/metrics", "wrong"))
	assert.Equal(t, http.StatusUnauthorized, get("/metrics", ""))

	powerless := rest.CopyConfig(cluster.Config)
	powerless.Impersonate.UserName = "nobody"
	assert.Equal(t, http.StatusServiceUnavailable, guarded(powerless)("/metrics", reader))
}
