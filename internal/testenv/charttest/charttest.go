// Package charttest packages charts with the real helm, and serves them on loopback: as a Helm repository, and from crane's registry.
package charttest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/testenv"
)

// Helm runs helm with none of the developer's settings, and gives what it prints.
func Helm(t testing.TB, arguments ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), testenv.Program(t, "helm"), arguments...)
	command.Env, command.Stderr = []string{"HOME=" + t.TempDir()}, &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(output)
}

// Write puts files into a new folder.
func Write(t testing.TB, files map[string]string) string {
	top := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Join(top, filepath.Dir(name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(content), 0o600))
	}
	return top
}

// Server counts the requests to a repository or registry.
type Server struct {
	*httptest.Server
	Requests atomic.Int64
	// Password, once set, is required of the user "user".
	Password atomic.Pointer[string]
}

// Host gives HOST:PORT.
func (s *Server) Host() string { return s.Listener.Addr().String() }

func serve(t testing.TB, handler http.Handler) *Server {
	server := &Server{}
	server.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server.Requests.Add(1)
		user, password, _ := r.BasicAuth()
		if wanted := server.Password.Load(); wanted != nil && (user != "user" || password != *wanted) {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			http.Error(w, "refused "+password, http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

// Repository indexes and serves a folder of packages.
func Repository(t testing.TB, packages string) *Server {
	Helm(t, "repo", "index", packages)
	return serve(t, http.FileServer(http.Dir(packages)))
}

// Registry has each package of a folder at oci://HOST/charts/NAME.
func Registry(t testing.TB, packages string) *Server {
	address, err := testenv.FreeAddress()
	require.NoError(t, err)
	process, err := testenv.StartProcess(exec.Command(testenv.Program(t, "crane"), "registry", "serve", "--address", address), func(context.Context) error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	archives, err := filepath.Glob(filepath.Join(packages, "*.tgz"))
	require.NoError(t, err)
	for _, archive := range archives {
		Helm(t, "push", "--plain-http", archive, "oci://"+address+"/charts")
	}
	return serve(t, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}))
}
