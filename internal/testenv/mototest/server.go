// Package mototest runs moto, which stands in for AWS, on loopback.
package mototest

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"inlay.dev/inlay/internal/testenv"
)

// Account is the ID of the account that any access key belongs to.
const Account = "123456789012"

// Server serves every AWS service at one address. It checks neither signatures nor rights.
type Server struct {
	*testenv.Process
	// Address is the server's URL.
	Address string
}

// Start starts a server. A test package shares one.
func Start() (*Server, error) {
	program, err := testenv.FindProgram("moto_server")
	if err != nil {
		return nil, err
	}
	address, err := testenv.FreeAddress()
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	server := &Server{Address: "http://" + address}
	command := exec.Command(program, "--host", host, "--port", port)
	command.Env = []string{"HOME=" + os.TempDir(), "PATH=" + filepath.Dir(program), "AWS_EC2_METADATA_DISABLED=true"}
	server.Process, err = testenv.StartProcess(command, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.Address+"/moto-api/", nil)
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	if err != nil {
		return nil, err
	}
	return server, nil
}

// Confine sends all of the SDK's requests to endpoint, and hides the user's own AWS identity, until the test ends.
func Confine(t *testing.T, endpoint string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}
