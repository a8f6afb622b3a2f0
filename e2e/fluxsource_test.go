package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"inlay.dev/inlay/internal/testenv/fluxtest"
	"inlay.dev/inlay/internal/testenv/sopstest"
)

func TestASOPSStoreFollowsItsFluxSource(t *testing.T) {
	install(t, "")
	controller := start(t)
	n, key := newTenant(t), sopstest.NewAgeKey(t)
	n.run(key.File, "kubectl", "create", "secret", "generic", "keys", "--from-file=a.agekey=/dev/stdin", "--namespace="+n.namespace)
	n.apply(`
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: git}
spec:
  provider:
    sops: {keysRef: {name: keys}, source: {flux: {kind: GitRepository, name: apps, path: ./secrets}}}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: db}
spec:
  refreshInterval: 1h
  secretStoreRef: {name: git}
  dataFrom: [{extract: {key: prod/db.yaml}}]
  target: {deletionPolicy: Delete}
`)
	n.awaitReady("db", "False", "GitRepository .*/apps does not exist")

	source := fluxtest.Source{Kind: "GitRepository", Namespace: n.namespace, Name: "apps"}
	var password string
	publish := func(path string) {
		password = newValue()
		_, err := servers.Artifacts.Publish(t.Context(), servers.Cluster.Client, source, map[string]string{path: key.Encrypt(t, "db.yaml", "password: "+password)})
		require.NoError(t, err)
	}
	awaitPassword := func() {
		n.awaitReady("db", "True")
		eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, password, string(read[corev1.Secret](n, "db").Data["password"]))
		})
	}
	rotate := func() {
		publish("secrets/prod/db.yaml")
		awaitPassword()
	}
	rotate()
	rotate()
	report, messages, _ := inlay(t, "check", "--fetch", "--output", "json")
	assert.Contains(t, report, `"findings"`, messages)
	assert.NotContains(t, report, n.namespace, "check reads the source as the controller does")
	assert.NotContains(t, controller.Output.String(), "forbidden", "the chart's rights suffice")
	controller.Stop()
	publish("secrets/prod/db.yaml")
	start(t)
	awaitPassword()
	rotate()

	last := password
	publish("moved/prod/db.yaml")
	n.awaitReady("db", "False", `has no file under "secrets"`)
	gone := servers.Artifacts.Serve(fluxtest.Archive(nil))
	servers.Artifacts.Remove(gone)
	require.NoError(t, source.SetArtifact(t.Context(), servers.Cluster.Client, gone))
	n.awaitReady("db", "False", "artifact not found")
	assert.Equal(t, last, string(read[corev1.Secret](n, "db").Data["password"]), "neither fault deletes the target")
}
