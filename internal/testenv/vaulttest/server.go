// Package vaulttest runs a real Vault on loopback.
package vaulttest

import (
	"context"
	"crypto/tls"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	vault "github.com/hashicorp/vault/api"

	"inlay.dev/inlay/internal/testenv"
)

// RootToken is the token of Server.Client.
const RootToken = "root-token-for-tests"

// Server is an unsealed Vault in development mode, with a KV v2 engine at secret/.
type Server struct {
	*testenv.Process
	// Address is the server's URL.
	Address string
	// Client holds the root token.
	Client *vault.Client
}

// Start starts a server. A test package shares one, from TestMain.
func Start() (*Server, error) { return start("http", http.DefaultTransport) }

// StartTLS starts a server that speaks TLS, and asks clients for a certificate. It writes its CA into folder, and also returns it.
func StartTLS(folder string) (server *Server, ca []byte, err error) {
	// The CA does not exist until the server has started.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	if server, err = start("https", transport, "-dev-tls", "-dev-tls-cert-dir="+folder); err != nil {
		return nil, nil, err
	}
	if ca, err = os.ReadFile(filepath.Join(folder, "vault-ca.pem")); err != nil {
		server.Stop()
		return nil, nil, err
	}
	return server, ca, nil
}

func start(scheme string, transport http.RoundTripper, flags ...string) (*Server, error) {
	program, err := testenv.FindProgram("vault")
	if err != nil {
		return nil, err
	}
	address, err := testenv.FreeAddress()
	if err != nil {
		return nil, err
	}
	server := &Server{Address: scheme + "://" + address}
	if server.Client, err = vault.NewClient(&vault.Config{Address: server.Address, HttpClient: &http.Client{Transport: transport}}); err != nil {
		return nil, err
	}
	server.Client.SetToken(RootToken)
	server.Client.ClearNamespace()

	command := exec.Command(program, "server", "-dev", "-dev-no-store-token", "-dev-root-token-id="+RootToken, "-dev-listen-address="+address)
	command.Args = append(command.Args, flags...)
	command.Env = []string{"HOME=" + os.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}
	server.Process, err = testenv.StartProcess(command, func(ctx context.Context) error {
		// The engine refuses requests for a moment after it is mounted.
		_, err := server.Client.KVv2("secret").Put(ctx, "ready", map[string]any{"ready": true})
		if err != nil {
			return err
		}
		return server.Client.KVv2("secret").DeleteMetadata(ctx, "ready")
	})
	if err != nil {
		return nil, err
	}
	return server, nil
}
