package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPushNeedsOnlyTheChartsRights(t *testing.T) {
	install(t, "")
	controller := start(t)
	n := newTenant(t)
	n.writer(servers.Vault.Client.Token())
	n.apply(fmt.Sprintf(`
apiVersion: external-secrets.io/v1alpha1
kind: ClusterPushSecret
metadata: {name: backup}
spec:
  namespaceSelectors: [{matchLabels: {kubernetes.io/metadata.name: %s}}]
  pushSecretSpec:
    deletionPolicy: Delete
    secretStoreRefs: [{name: writer}]
    selector: {secret: {name: source}}
    data: [{match: {remoteRef: {remoteKey: "backup/{{ .namespace }}"}}}]
`, n.namespace))

	kv := servers.Vault.Client.KVv2("secret")
	for range 2 {
		value := newValue()
		n.apply("{apiVersion: v1, kind: Secret, metadata: {name: source}, stringData: {password: " + value + "}}")
		eventually(t, func(c *assert.CollectT) {
			stored, err := kv.Get(t.Context(), "backup/"+n.namespace)
			require.NoError(c, err)
			assert.Equal(c, map[string]any{"password": value}, stored.Data)
		})
	}
	assertNoValues(t, "the status", n.run("", "kubectl", "get", "pushsecrets,clusterpushsecrets", "--all-namespaces", "--output=json"))

	// This API server has no garbage collector.
	n.run("", "kubectl", "delete", "clusterpushsecret/backup")
	n.run("", "kubectl", "delete", "pushsecret/backup", "secretstore/writer", "--ignore-not-found", "--namespace="+n.namespace)
	_, err := kv.Get(t.Context(), "backup/"+n.namespace)
	require.ErrorContains(t, err, "secret not found")
	assert.NotContains(t, controller.Output.String(), "forbidden")
}
