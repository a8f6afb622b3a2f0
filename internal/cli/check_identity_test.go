package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckLendsTheUsersIdentityOnlyToClusterStores(t *testing.T) {
	t.Setenv("VAULT_TOKEN", "the-users-token")
	for _, test := range []struct {
		reason, kind string
		fetch        bool
		requests     int32
	}{
		{"without --fetch no store is reached", "ClusterSecretStore", false, 0},
		{"a tenant chooses a SecretStore's address", "SecretStore", true, 0},
		{"an administrator chooses a ClusterSecretStore's", "ClusterSecretStore", true, 1},
	} {
		t.Run(test.reason, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				_, _ = fmt.Fprint(w, `{"data": {"data": {"pw": "x"}}}`)
			}))
			defer server.Close()
			stdout, stderr, code := runOffline(t, fmt.Sprintf(`
apiVersion: external-secrets.io/v1
kind: %[1]s
metadata: {name: vault}
spec: {provider: {vault: {server: %[2]q, path: kv}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: app}
spec: {secretStoreRef: {kind: %[1]s, name: vault}, dataFrom: [{extract: {key: db}}]}
`, test.kind, server.URL), "check", "-", "--allow-ambient-credentials", fmt.Sprint("--fetch=", test.fetch))
			assert.Zero(t, code, stdout+stderr)
			assert.Contains(t, stdout, "logs in as the controller itself")
			assert.Equal(t, test.requests, requests.Load())
		})
	}
}
