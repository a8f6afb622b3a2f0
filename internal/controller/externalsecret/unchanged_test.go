package externalsecret_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestAnUnchangedRefreshAsksNothingOfTheAPIServer(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		const requests = `^\w+ \S+/(externalsecrets|secrets|configmaps|widgets)/app`
		refreshes := func(count int) {
			before := w.store.readsOf("app")
			w.eventually(func(t *assert.CollectT) { assert.GreaterOrEqual(t, w.store.readsOf("app"), before+count) })
		}
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "deletionPolicy: Delete", "refreshInterval: 1s", "dataFrom: [{extract: {key: app}}, {extract: {key: missing}}]")
		w.awaitSync("app")
		w.settle(kind)
		refreshes(1)
		before := w.count(requests)
		refreshes(2)
		assert.Equal(w, before, w.count(requests))
		assert.Len(w, w.events("app", v1.EventMissingProviderSecret), 1)

		w.store.set("app", `{"a": "2"}`)
		w.awaitKeys(kind, keys{"a": "2"})
		w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) { assert.Len(t, es.Status.History, 2) })
		w.editStatus(func(status *v1.ExternalSecretStatus) {
			status.RefreshTime = new(metav1.NewTime(time.Now().Add(-10 * time.Minute)))
		})
		w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
			assert.WithinDuration(t, time.Now(), es.Status.RefreshTime.Time, 5*time.Minute)
		})
	})
}
