package externalsecret_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/stores"
)

func TestBesideAnotherControllerOnlyTheClassIsServed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(w *world) { w.options.Class = stores.Class{Name: "inlay", Required: true} })
	const generated = "dataFrom: [{sourceRef: {generatorRef: {kind: UUID, name: id}}}]"
	w.apply(`{apiVersion: generators.external-secrets.io/v1alpha1, kind: UUID, metadata: {name: id}, spec: {}}`)
	w.apply(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: moved}, spec: {controller: inlay, provider: {fake: {data: []}}}}`)
	w.store.set("app", `{"a": "1", "b": "1"}`)
	for name, spec := range map[string]string{
		"app":       "secretStoreRef: {name: store}, dataFrom: [{extract: {key: app}}]",
		"storeless": generated,
		"missing":   "secretStoreRef: {name: typo}, dataFrom: [{extract: {key: app}}]",
		"mixed":     "secretStoreRef: {name: moved}, dataFrom: [{extract: {key: app}}, {extract: {key: app}, sourceRef: {storeRef: {name: store}}}]",
		// The other controller skips this one, for the store that it does not read.
		"ours": "secretStoreRef: {name: moved}, " + generated,
	} {
		w.apply(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: ` + name + `, finalizers: [` + v1.FinalizerCleanup + `]}, spec: {` + spec + `}}`)
	}
	w.awaitReady("ours")
	w.forceSync("ours")
	assert.Equal(t, []string{v1.FinalizerCleanup}, w.awaitSync("ours").Finalizers, "the other controller would put it back")
	assert.Zero(t, w.count(`^(PUT|PATCH) \S+/(externalsecrets/(app|storeless|missing|mixed)|secretstores/store)`))

	w.patch(secretsAPI, "SecretStore", "store", "{spec: {controller: inlay}}")
	w.awaitKeys(secret, synced)
	w.awaitReady("mixed")
}

func TestInlayStandsBackFromAnotherControllersSync(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.declare("app", secret, "")
	es := w.awaitReady("app")
	// External Secrets Operator replaces the status with the fields that it knows.
	es.Status = v1.ExternalSecretStatus{
		RefreshTime: new(metav1.NewTime(time.Now())), SyncedResourceVersion: es.SyncVersion(), Binding: es.Status.Binding, Conditions: es.Status.Conditions,
	}
	require.NoError(t, cluster.Client.Status().Update(t.Context(), es))
	assert.Contains(t, w.awaitEvent("app", v1.EventWriteConflict), "External Secrets Operator writes Secret app too, so Inlay stands back")
	w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
		assert.Equal(t, v1.ReasonOtherController, es.Status.Conditions.Ready().Reason)
	})

	writes := w.writes(secret)
	w.patch("v1", "Secret", "app", "{stringData: {a: theirs}}")
	w.patch(secretsAPI, externalSecrets.kind, "app", "{metadata: {finalizers: ["+v1.FinalizerCleanup+"]}}")
	w.settle(secret)
	assert.Equal(t, writes, w.writes(secret))
	w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) { assert.NotEmpty(t, es.Finalizers) })

	w.forceSync("app")
	w.awaitKeys(secret, synced)
	w.awaitReady("app")
}
