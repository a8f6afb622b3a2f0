package externalsecret_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/internal/remote/storehttp"
	"inlay.dev/inlay/pkg/providers"
)

const slowStore = `{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: slow}, spec: {provider: {fake: {data: [%s]}}}}`

// declareMany declares ExternalSecrets that each have a key and a target of their own name.
func (w *world) declareMany(prefix string, count int, spec ...string) (names []string) {
	w.Helper()
	for i := range count {
		name := fmt.Sprint(prefix, "-", i)
		w.store.set(name, `{"a": "1"}`)
		w.declare(name, secret, "name: "+name, spec...)
		names = append(names, name)
	}
	return names
}

func (w *world) awaitReads(prefix string, count int) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) { assert.Len(t, w.store.readOrder(prefix), count) })
}

func TestAStoreThatHangsSlowsOnlyItsUsers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, withoutRetries, func(w *world) { w.options.Concurrent = 2 })
	release := w.store.hang()
	w.apply(fmt.Sprintf(slowStore, ""))
	w.awaitStore("slow", metav1.ConditionTrue, v1.ReasonStoreValid, "")
	stuck := w.declareMany(hanging, 6, "secretStoreRef: {name: slow}")

	w.settle(secret)
	assert.Len(t, w.store.readOrder(hanging), 2, "no more than --concurrent wait on one store")

	release()
	for _, name := range stuck {
		w.awaitSync(name)
	}
	assert.Len(t, w.store.readOrder(hanging), len(stuck))
}

func TestAChangeEndsAReadThatHangs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, withoutRetries)
	w.store.hang()
	w.apply(fmt.Sprintf(slowStore, ""))
	w.awaitStore("slow", metav1.ConditionTrue, v1.ReasonStoreValid, "")
	name := w.declareMany(hanging, 1, "secretStoreRef: {name: slow}", "refreshPolicy: CreatedOnce")[0]
	w.awaitReads(hanging, 1)

	w.apply(fmt.Sprintf(slowStore, "{key: mended, value: x}"))
	w.awaitReads(hanging, 2)

	w.store.set("quick", `{"a": "1"}`)
	w.declare(name, secret, "name: "+name, "secretStoreRef: {name: slow}", "dataFrom: [{extract: {key: quick}}]")
	w.awaitSync(name)
	assert.Empty(t, w.events(name, v1.EventUpdateFailed), "a read that was given up is no failure")
}

func TestASharedReadNeverTakesATargetBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(w *world) { w.options.Concurrent, w.store.shared = 2, &providers.Reads[string, []byte]{} })
	release := w.store.hang()
	w.store.set(hanging, `{"a": "new"}`)
	w.declare(hanging, secret, "")
	w.awaitReads(hanging, 1)
	w.forceSync(hanging)
	w.settle(secret)

	// Another sync's read begins later, but reaches the store first, just before a rotation.
	_, err := w.store.shared.Do(providers.WithDue(t.Context(), time.Now()), hanging, func(context.Context) ([]byte, error) {
		return []byte(`{"a": "old"}`), nil
	})
	require.NoError(t, err)
	release()

	w.awaitSync(hanging)
	assert.Equal(t, keys{"a": "new"}, w.keys(secret))
}

func TestAUsersChangeGoesAheadOfRefreshes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	backlog := w.declareMany("app", 12)
	overdue := fmt.Appendf(nil, `{"status": {"refreshTime": %q}}`, time.Now().Add(-2*time.Hour).Format(time.RFC3339))
	var synced []*v1.ExternalSecret
	for _, name := range backlog {
		synced = append(synced, w.awaitSync(name))
	}
	w.stop()
	for _, es := range synced {
		require.NoError(t, cluster.Client.Status().Patch(t.Context(), es, client.RawPatch(types.MergePatchType, overdue)))
	}

	// The only worker is held in its first refresh until the change is in the queue.
	busy, queued := make(chan struct{}), make(chan struct{})
	var once sync.Once
	w.intercept = func(request *http.Request) {
		if strings.Contains(request.URL.Path, "/secrets/app-") {
			once.Do(func() { close(busy); <-queued })
		}
	}
	w.start()
	<-busy
	w.store.set("app-new", `{"a": "1"}`)
	w.declare("app-new", secret, "name: app-new")
	w.eventually(func(t *assert.CollectT) {
		assert.NoError(t, w.connected.GetCache().Get(w.Context(), client.ObjectKey{Namespace: w.namespace, Name: "app-new"}, &v1.ExternalSecret{}))
	})
	close(queued)

	w.awaitReads("app", 2*len(backlog)+1)
	assert.Less(t, slices.Index(w.store.readOrder("app")[len(backlog):], "app-new"), len(backlog)/2)
}

func TestARetryComesWhenTheServerSaid(t *testing.T) {
	t.Parallel()
	w := newWorld(t, withoutRetries)
	w.awaitStore("store", metav1.ConditionTrue, v1.ReasonStoreValid, "")
	w.store.set("app", `{"a": "1", "b": "1"}`)
	until := time.Now().Add(time.Second)
	w.store.failReads(storehttp.ThrottledError{Until: until})
	w.declare("app", secret, "")
	w.awaitFailure("app", "Retry-After")

	w.store.failReads(nil)
	w.awaitKeys(secret, synced)
	assert.False(t, time.Now().Before(until))
}

func TestARefusedCredentialPausesTheStore(t *testing.T) {
	t.Parallel()
	w := newWorld(t, withoutRetries)
	w.awaitStore("store", metav1.ConditionTrue, v1.ReasonStoreValid, "")
	w.store.fail(providers.CredentialError{Cause: errors.New("the token is revoked")})
	start := time.Now()
	names := w.declareMany("app", 20)
	for _, name := range names {
		w.awaitFailure(name, "the token is revoked")
	}
	assert.LessOrEqual(t, len(w.store.readOrder("app")), 3+int(time.Since(start).Seconds()), "two refusals, and then no more than one a second")

	// Only the failed reads have it checked within the hour.
	w.awaitStore("store", metav1.ConditionFalse, v1.ReasonInvalidProviderConfig, "the token is revoked")
	w.store.fail(nil)
	for _, name := range names {
		w.awaitSync(name)
	}
}

func TestAShardServesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sharded)
	w.stop()
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.apply(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: other, labels: {shard: other}}, spec: {provider: {fake: {data: []}}}}`)
	w.declare("app", secret, "", "secretStoreRef: {name: other}")
	w.patch("external-secrets.io/v1", "ExternalSecret", "app", "{metadata: {labels: {shard: other}}}")
	w.start()
	w.settle(secret)
	assert.Nil(t, w.keys(secret))

	w.patch("external-secrets.io/v1", "ExternalSecret", "app", "{metadata: {labels: null}}")
	w.awaitKeys(secret, synced)
	assert.Zero(t, w.count(`/secretstores/other/status`), "another shard's store is read, but not checked")

	w.patch("external-secrets.io/v1", "SecretStore", "other", "{metadata: {labels: null}}")
	w.awaitStore("other", metav1.ConditionTrue, v1.ReasonStoreValid, "")
}

// BenchmarkLateStore times from the creation of a store to the sync of a user that would otherwise wait an hour.
func BenchmarkLateStore(b *testing.B) {
	w := newWorld(b, withoutRetries)
	w.store.set("app", `{"a": "1"}`)
	for round := 0; b.Loop(); round++ {
		b.StopTimer()
		w.declare("app", secret, "", fmt.Sprintf("secretStoreRef: {name: late-%d}", round))
		w.awaitFailure("app", "does not exist")
		b.StartTimer()
		w.apply(fmt.Sprintf(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {name: late-%d}, spec: {provider: {fake: {data: []}}}}`, round))
		w.awaitSync("app")
	}
}
