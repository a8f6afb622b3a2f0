package kubeconfig_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"inlay.dev/inlay/internal/flux/kubeconfig"
)

func file(cluster, user string) []byte {
	return fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
  clusters: [{name: a, cluster: {server: "https://cluster.example.com", %s}}],
  users: [{name: a, user: {%s}}, {name: unused, user: {tokenFile: token}}]}`, cluster, user)
}

func TestParseKeepsTheCurrentUser(t *testing.T) {
	config, err := kubeconfig.Parse(file("", "token: hunter2, as: limited"), kubeconfig.Options{})
	require.NoError(t, err)
	assert.Equal(t, "https://cluster.example.com", config.Host)
	assert.Equal(t, "hunter2", config.BearerToken)
	assert.Equal(t, "limited", config.Impersonate.UserName, "to drop it would widen the user's rights")
}

func TestParseRefuses(t *testing.T) {
	for _, test := range []struct {
		reason  string
		text    []byte
		message string
	}{
		{"the controller's token is a file", file("", "tokenFile: token"), "tokenFile"},
		{"so may its key be", file("", "client-key: key"), "client-key"},
		{"or its certificate", file("", "client-certificate: cert"), "client-certificate"},
		{"an error would tell whether a file exists", file("certificate-authority: ca", ""), "certificate-authority"},
		{"a plugin can run programs", file("", "auth-provider: {name: gcp, config: {cmd-path: program}}"), "auth-provider"},
		{"the parser quotes its input", file("", "token: [hunter2]"), "is not a valid kubeconfig"},
		{"a fault in the syntax has a line", []byte("kind: Config\nusers:\n\t- hunter2"), "yaml: line 3"},
		{"so does validation", file("proxy-url: 'ftp://user:hunter2@proxy'", ""), "incomplete or contradictory"},
		{"an empty one must not mean the controller's own cluster", nil, "current-context"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			_, err := kubeconfig.Parse(test.text, kubeconfig.Options{AllowExec: true, AllowInsecureTLS: true})
			require.ErrorContains(t, err, test.message)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}
