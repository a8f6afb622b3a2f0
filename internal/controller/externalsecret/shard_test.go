package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"
)

// leaveToAnotherShard starts the controller anew, as one that does not serve the ExternalSecret.
func (w *world) leaveToAnotherShard(name string) {
	w.Helper()
	w.stop()
	w.patch(secretsAPI, externalSecrets.kind, name, "{metadata: {labels: {shard: other}}}")
	w.shard, _ = labels.Parse("shard notin (other)")
	w.start()
}

func TestAShardRespectsAnotherShardsWriter(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "creationPolicy: CreateOrMerge")
	w.awaitSync("app")
	w.leaveToAnotherShard("app")
	w.store.set("second", `{"a": "2"}`)
	w.declare("second", secret, "creationPolicy: Merge")
	w.awaitFailure("second", "ExternalSecret app writes another value")
}

func TestAShardTakesOverAnotherShardsGeneratedValue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.generator("Password", "db", "{}")
	generates := "dataFrom: [" + from("Password", "db", false) + "]"
	w.declare("app", secret, "", generates)
	w.awaitSync("app")
	before := w.keys(secret)
	w.leaveToAnotherShard("app")
	w.apply(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: renamed, annotations: {inlay.dev/replaces: app}},
		spec: {secretStoreRef: {name: store}, target: {name: app}, ` + generates + `}}`)
	assert.Equal(t, "app", w.awaitSync("renamed").Status.Replaced)
	assert.Equal(t, before, w.keys(secret))
}
