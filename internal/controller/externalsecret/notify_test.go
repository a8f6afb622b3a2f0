package externalsecret_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/secrets/notify"
	"inlay.dev/inlay/pkg/providers"
)

func (w *world) configMaps() corev1client.ConfigMapInterface {
	return corev1client.NewForConfigOrDie(cluster.Config).ConfigMaps(w.namespace)
}

func notified(w *world) {
	w.options.Notifications = &notify.Follower{Journal: notify.NewJournal(w.configMaps()), Name: "test", Expected: true}
}

func (w *world) notify(keys ...string) {
	w.Helper()
	for _, key := range keys {
		require.NoError(w, w.options.Notifications.Journal.Add(w.Context(), []notify.Change{{Key: key}}))
	}
}

func (w *world) awaitServed(count int) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		journal, err := w.configMaps().Get(w.Context(), notify.JournalName, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Contains(t, journal.Data["journal.json"], fmt.Sprintf(`"test":%d}`, count))
	})
}

func TestANotificationRefreshesThoseThatHeedIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, notified)
	w.store.set("shop/db", `{"v": "1"}`)
	const reads = "dataFrom: [{extract: {key: shop/db}}]"
	deaf := map[string]string{
		"on-change": "refreshPolicy: OnChange", "once": "refreshPolicy: CreatedOnce", "zero": "refreshInterval: 0s", "suspended": "refreshInterval: 1h",
		"window": `syncWindows: {kind: deny, windows: [{schedule: "* * * * *", duration: 1h}]}`,
	}
	for name, spec := range deaf {
		w.declare(name, secret, "name: "+name, reads, spec)
		w.awaitSync(name)
	}
	w.annotate("suspended", v1.AnnotationSuspend)
	w.declare("app", secret, "", reads)
	w.declare("finder", secret, "name: finder", "dataFrom: [{find: {path: shop}}]")
	w.awaitSync("app")
	w.awaitSync("finder")

	w.store.set("shop/db", `{"v": "2"}`)
	before, began := w.store.readsOf("shop/db"), time.Now()
	for range 30 {
		w.notify("shop/db")
	}
	w.store.set("shop/db", `{"v": "3"}`)
	w.notify("shop/db")
	w.awaitServed(31)
	assert.Equal(t, keys{"v": "3"}, w.keys(secret))
	assert.Equal(t, keys{"db": `{"v": "3"}`}, secret.keysOf(w.get(secret, "finder")))
	assert.LessOrEqual(t, w.store.readsOf("shop/db")-before, 1+int(time.Since(began).Seconds()))
	for name := range deaf {
		assert.Equal(t, keys{"v": "1"}, secret.keysOf(w.get(secret, name)), name)
	}
	w.await("window", func(t *assert.CollectT, es *v1.ExternalSecret) { assert.True(t, es.Status.SyncPending) })

	before = w.store.readsOf("shop/db")
	w.stop()
	notified(w)
	w.start()
	w.notify("unread")
	w.awaitServed(32)
	assert.Equal(t, before, w.store.readsOf("shop/db"), "a restart repeats nothing that was served")
}

func TestANotificationLeavesGeneratedValuesAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, notified)
	w.generator("Password", "db", "{}")
	w.store.set("app", `{"host": "a"}`)
	reads := "dataFrom: [{extract: {key: app}}, " + from("Password", "db", false) + "]"
	w.declare("app", secret, "", reads)
	w.declare("hashed", secret, `name: hashed, template: {data: {out: "{{ print .host .password | sha256sum }}"}}`, reads)
	first := w.awaitSync("app").Status.RefreshTime
	w.awaitSync("hashed")
	password, hashed := w.keys(secret)["password"], secret.keysOf(w.get(secret, "hashed"))
	w.eventually(func(t *assert.CollectT) { assert.Greater(t, time.Since(first.Time), time.Second) })

	w.store.set("app", `{"host": "b"}`)
	w.notify("app")
	w.awaitServed(1)
	assert.Equal(t, keys{"host": "b", "password": password}, w.keys(secret))
	assert.Equal(t, first, w.awaitReady("app").Status.RefreshTime, "the generator's next run is not put off")
	w.awaitEvent("hashed", v1.EventRefreshDeferred)
	assert.False(t, w.awaitReady("hashed").Status.SyncPending)
	assert.Equal(t, hashed, secret.keysOf(w.get(secret, "hashed")))
}

func TestAStoreIsWatchedFromARestartUntilItsSuspension(t *testing.T) {
	t.Parallel()
	var tell atomic.Pointer[func(string)]
	w := newWorld(t, func(w *world) {
		w.store.watch = func(ctx context.Context, interest providers.Interest, changed func(string)) {
			assert.Equal(t, providers.Interest{Keys: []string{"app"}}, interest)
			tell.Store(&changed)
			<-ctx.Done()
			tell.Store(nil)
		}
	})
	w.store.set("app", `{"v": "1"}`)
	w.declare("app", secret, "")
	w.awaitSync("app")
	w.restart()
	w.eventually(func(t *assert.CollectT) { assert.NotNil(t, tell.Load()) })
	assert.Equal(t, 1, w.store.readsOf("app"))

	w.store.set("app", `{"v": "2"}`)
	(*tell.Load())("app")
	w.awaitKeys(secret, keys{"v": "2"})

	w.patch("external-secrets.io/v1", "SecretStore", "store", fmt.Sprintf("{metadata: {annotations: {%s: test}}}", v1.AnnotationSuspend))
	w.eventually(func(t *assert.CollectT) { assert.Nil(t, tell.Load()) })
}
