package externalsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestASuspensionStopsReadsWritesAndRepairs(t *testing.T) {
	t.Parallel()
	for kind, c := range map[string]struct{ name, reason string }{externalSecrets.kind: {"app", v1.ReasonSuspended}, "SecretStore": {"second", v1.ReasonStoreSuspended}} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			suspend := func(value string) {
				w.patch(secretsAPI, kind, c.name, "{metadata: {annotations: {inlay.dev/suspend: "+value+"}}}")
			}
			w.apply(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: second}, spec: {provider: {fake: {data: []}}}}`)
			w.store.set("app", `{"a": "bad"}`)
			w.declare("app", secret, "", "secretStoreRef: {name: second}")
			w.awaitSync("app")
			suspend("bad rotation")
			es := w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) { assert.Equal(t, c.reason, suspendedOf(es).Reason) })
			assert.Contains(t, suspendedOf(es).Message, "bad rotation")
			assert.Equal(t, metav1.ConditionTrue, es.Status.Conditions.Ready().Status)
			w.eventually(func(t *assert.CollectT) {
				assert.Contains(t, fmt.Sprint(w.get(targetKind{apiVersion: secretsAPI, kind: kind}, c.name).Object["status"]), "bad rotation")
			})

			w.put(secret, "app", keys{"a": "by hand"})
			w.command("force-sync", "now")
			w.command("force-sync", "null")
			w.restart()
			w.settle(secret)
			assert.Equal(t, keys{"a": "by hand"}, w.keys(secret))
			assert.Equal(t, 1, w.store.readsOf("app"))

			w.put(secret, "app", keys{"a": "bad"})
			w.store.set("app", `{"a": "mended"}`)
			suspend(`"false"`)
			w.awaitKeys(secret, keys{"a": "mended"})
			w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) { assert.Zero(t, suspendedOf(es)) })
		})
	}
}

func TestASuspensionStopsASyncThatIsUnderWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	release := w.store.hang()
	w.store.set(hanging, `{"a": "bad"}`)
	w.declare("app", secret, "", "dataFrom: [{extract: {key: "+hanging+"}}]")
	w.awaitReads(hanging, 1)
	w.patch(secretsAPI, externalSecrets.kind, "app", `{metadata: {annotations: {inlay.dev/suspend: ""}}}`)
	w.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, w.events("app", v1.ReasonSuspended)) })
	release()
	w.store.set("other", `{"a": "1"}`)
	w.declare("other", secret, "name: other")
	w.awaitSync("other")
	assert.Nil(t, w.get(secret, "app"))
}
