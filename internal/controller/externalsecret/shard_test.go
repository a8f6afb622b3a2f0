package externalsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// leaveToAnotherShard starts the controller anew, as one that does not serve the ExternalSecret.
func (w *world) leaveToAnotherShard(name string) {
	w.Helper()
	w.stop()
	w.patch(secretsAPI, externalSecrets.kind, name, "{metadata: {labels: {shard: other}}}")
	sharded(w)
	w.start()
}

func sharded(w *world) { w.shard, _ = labels.Parse("shard notin (other)") }

func TestAnExternalSecretLeavesARunningShardAndComesBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sharded)
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.declare("app", secret, "")
	w.awaitSync("app")
	w.patch(secretsAPI, externalSecrets.kind, "app", "{metadata: {labels: {shard: other}}}")
	w.settle(secret)
	cached := w.connected.GetCache().Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: "app"}, &v1.ExternalSecret{})
	assert.True(t, apierrors.IsNotFound(cached), cached)

	w.store.set("app", `{"a": "2", "c": "2"}`)
	w.forceSync("app")
	w.delete("v1", "Secret", "app")
	w.settle(secret)
	assert.Nil(t, w.keys(secret))

	w.patch(secretsAPI, externalSecrets.kind, "app", "{metadata: {labels: null}}")
	w.awaitKeys(secret, changed)
}

func TestAShardRespectsAnotherShardsWriterUntilThatMakesWay(t *testing.T) {
	t.Parallel()
	for name, makeWay := range map[string]func(*world){
		"by an edit": func(w *world) {
			w.patch(secretsAPI, externalSecrets.kind, "app", "{spec: {target: {name: elsewhere}}}")
		},
		"by a deletion": func(w *world) { w.delete(secretsAPI, externalSecrets.kind, "app") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, withoutRetries)
			w.store.set("app", `{"a": "1"}`)
			w.declare("app", secret, "creationPolicy: CreateOrMerge")
			w.awaitSync("app")
			w.leaveToAnotherShard("app")
			w.store.set("second", `{"a": "2"}`)
			w.declare("second", secret, "creationPolicy: Merge")
			w.awaitFailure("second", "ExternalSecret app writes another value")

			makeWay(w)
			w.awaitKeys(secret, keys{"a": "2"})
		})
	}
}

func TestAClusterExternalSecretNamesAnotherShardsNamesake(t *testing.T) {
	w := newWorld(t, clusterWide)
	w.declare("app", secret, "")
	w.leaveToAnotherShard("app")
	w.spread(fmt.Sprintf("namespaces: [%s], externalSecretName: app", w.namespace))
	assert.Contains(t, w.awaitChildren("app").Status.Conditions.Ready().Message, "does not control it")
}

func TestSecretsCanBeSelectedByALabelThatIsNotCached(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "")
	w.awaitSync("app")
	w.settle(secret)
	found, err := w.connected.CachedMetadata(w.Context(), v1.SecretKind, client.InNamespace(w.namespace),
		client.MatchingLabels{v1.LabelCreatedBy: w.get(secret, "app").GetLabels()[v1.LabelCreatedBy]})
	require.NoError(t, err)
	require.Len(t, found, 1)
	assert.Equal(t, "app", found[0].Name)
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
