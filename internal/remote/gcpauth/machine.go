package gcpauth

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"cloud.google.com/go/compute/metadata"

	"inlay.dev/inlay/internal/remote/storehttp"
)

// MachineProject gives the project of the machine on which the process runs. It is a part of the process's own identity.
func MachineProject(ctx context.Context) (string, error) {
	return askMachine(ctx, "project/project-id")
}

// MachineJWT gives a signed token that describes the machine on which the process runs. It is the process's own identity.
func MachineJWT(ctx context.Context, audience string) (string, error) {
	return askMachine(ctx, "instance/service-accounts/default/identity?"+url.Values{"audience": {audience}, "format": {"full"}}.Encode())
}

func askMachine(ctx context.Context, path string) (string, error) {
	answer, err := metadata.GetWithContext(ctx, path)
	if err != nil {
		return "", fmt.Errorf("asking the metadata server: %w", storehttp.Cause(err))
	}
	return strings.TrimSpace(answer), nil
}
