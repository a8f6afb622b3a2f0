package externalsecret_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// gauge counts the series of a metric.
func (w *world) gauge(name string) (series int) {
	families, err := w.registry.Gather()
	require.NoError(w, err)
	for _, family := range families {
		if family.GetName() == name {
			series = len(family.GetMetric())
		}
	}
	return series
}

// total adds up the series of a counter.
func (w *world) total(name string) (sum float64) {
	families, err := w.registry.Gather()
	require.NoError(w, err)
	for _, family := range families {
		for i := 0; family.GetName() == name && i < len(family.GetMetric()); i++ {
			sum += family.GetMetric()[i].GetCounter().GetValue()
		}
	}
	return sum
}

func (w *world) pointStoreAt(mount, token string) {
	w.Helper()
	w.apply(fmt.Sprintf(`{apiVersion: %s, kind: SecretStore, metadata: {name: store},
		spec: {provider: {vault: {server: "http://vault", path: %s, auth: {tokenSecretRef: {name: %s, key: token}}}}}}`, secretsAPI, mount, token))
	w.awaitCachedStore()
}

// awaitCachedStore waits until the controller has seen the store as it is.
func (w *world) awaitCachedStore() {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		var live, cached v1.SecretStore
		key := client.ObjectKey{Namespace: w.namespace, Name: "store"}
		require.NoError(t, cluster.Client.Get(w.Context(), key, &live))
		require.NoError(t, w.connected.GetCache().Get(w.Context(), key, &cached))
		assert.Equal(t, live.Generation, cached.Generation)
	})
}

func TestLosingMostKeysWaitsForOneConfirmation(t *testing.T) {
	all := keys{"a": "1", "b": "1", "c": "1", "d": "1"}
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1", "c": "1", "d": "1"}`)
		w.declare("app", kind, "")
		w.annotate("app", v1.AnnotationConfirm)
		w.awaitSync("app")

		w.store.set("app", `{"a": "2"}`)
		w.forceSync("app")
		w.awaitHold("app", "data.b", "data.d", v1.AnnotationConfirm)
		assert.Contains(w, w.awaitEvent("app", v1.ReasonHeld), "would lose")
		assert.Equal(w, 1, w.gauge("inlay_externalsecret_held"))
		w.forceSync("app")
		w.restart()
		w.settle(kind)
		require.Equal(w, all, w.keys(kind), "neither an old confirmation, a force-sync nor a restart ends it")

		w.stop()
		w.store.set("app", `{"b": "2"}`)
		w.annotate("app", v1.AnnotationConfirm)
		w.start()
		w.awaitHold("app", "data.a")
		require.Equal(w, all, w.keys(kind), "another loss was confirmed")

		w.annotate("app", v1.AnnotationConfirm)
		assert.Nil(w, w.awaitSync("app").Status.Hold)
		assert.Equal(w, keys{"b": "2"}, w.keys(kind))
		assert.Contains(w, w.awaitEvent("app", v1.EventKeysRemoved), "data.c")
		assert.Contains(w, w.log.String(), "Removed ")
		assert.Zero(w, w.gauge("inlay_externalsecret_held"))
	})
}

func TestAHoldEndsWithItsCauseOrAnEdit(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		fill := func(names string) {
			for _, name := range strings.Split("abcd", "") {
				if w.store.remove("folder/" + name); strings.Contains(names, name) {
					w.store.set("folder/"+name, "1")
				}
			}
			w.forceSync("app")
		}
		w.declare("app", kind, "", "dataFrom: [{find: {path: folder}}]")
		fill("abcd")
		w.awaitSync("app")
		fill("")
		w.awaitFailure("app", "not found in the store")
		fill("a")
		w.awaitHold("app")
		assert.Len(w, w.keys(kind), 4)
		fill("ab")
		w.awaitKeys(kind, synced)

		fill("cd")
		w.awaitHold("app")
		w.declare("app", kind, "", "dataFrom: [{find: {path: folder, name: {regexp: .}}}]")
		w.awaitKeys(kind, keys{"c": "1", "d": "1"})
	})
}

func TestAStoreThatPointsElsewhereDeletesNothing(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Delete", "Merge"} {
		t.Run(policy, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				w.pointStoreAt("right", "token")
				w.store.set("app", `{"a": "1", "b": "1"}`)
				w.declare("app", kind, "deletionPolicy: "+policy)
				w.awaitSync("app")

				w.pointStoreAt("wrong", "token")
				w.store.remove("app")
				w.restart()
				w.forceSync("app")
				w.awaitHold("app", "points elsewhere")
				assert.Equal(w, synced, w.keys(kind))

				// Other credentials are no other place.
				w.pointStoreAt("right", "another")
				w.awaitSync("app")
				assert.Empty(w, w.keys(kind))
			})
		})
	}
}

func TestOneSecretThatAMovedStoreLacksIsHeldToo(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.pointStoreAt("old", "token")
		w.store.set("a", "1")
		w.store.set("b", "1")
		w.declare("app", kind, "", `dataFrom: [], data: [{secretKey: a, remoteRef: {key: a}}, {secretKey: b, remoteRef: {key: b, optional: true}}]`)
		w.awaitSync("app")

		w.pointStoreAt("new", "token")
		w.forceSync("app")
		w.awaitSync("app")
		w.pointStoreAt("wrong", "token")
		w.store.remove("b")
		w.forceSync("app")
		w.awaitHold("app", "data.b", "points elsewhere")
	})
}

func TestTheEleventhTargetOfAStoreToGoIsHeld(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(w *world) { w.options.Concurrent = 4 })
	var names []string
	for i := range 14 {
		name := fmt.Sprint("app", i)
		names = append(names, name)
		w.store.set(name, `{"a": "1"}`)
		w.declare(name, []targetKind{secret, configMap, widget}[i%3], fmt.Sprintf("name: %s, deletionPolicy: %s", name, []string{"Delete", "Merge"}[i%2]))
	}
	lose := func(names []string) (held []string) {
		for _, name := range names {
			w.awaitSync(name)
			w.store.remove(name)
		}
		for _, name := range names {
			w.forceSync(name)
		}
		for _, name := range names {
			es := w.await(name, func(t *assert.CollectT, es *v1.ExternalSecret) {
				assert.True(t, es.Status.Hold != nil || es.Status.SyncedResourceVersion == es.SyncVersion())
			})
			if es.Status.Hold != nil {
				held = append(held, name)
			} else {
				assert.Len(t, append(w.events(name, v1.EventDeleted), w.events(name, v1.EventKeysRemoved)...), 1, "no limit drops the Event")
			}
		}
		return held
	}
	held := lose(names[:13])
	require.Len(t, held, 3)

	w.restart()
	assert.Len(t, lose(names[13:]), 1, "a restart does not start the count anew")
	w.annotate(held[0], v1.AnnotationConfirm)
	w.awaitSync(held[0])
	w.awaitHold(held[1], "many targets")
}

func TestWhatIsNotInEffectIsSaid(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "creationPolicy: Merge", "refreshPolicy: CreatedOnce")
		assert.Contains(w, w.awaitEvent("app", v1.EventTargetMissing), "does not exist")
		w.awaitSync("app")
		assert.Equal(w, 1, w.gauge("inlay_externalsecret_target_missing"))
		w.put(kind, "app", foreign)
		w.awaitKeys(kind, with(foreign, keys{"a": "1"}))

		w.declare("app", kind, "creationPolicy: Merge, template: {data: {b: x}}", "refreshPolicy: CreatedOnce")
		assert.Contains(w, w.awaitReady("app").Status.Conditions.Ready().Message, "the edit is not applied")
		assert.Zero(w, w.gauge("inlay_externalsecret_target_missing"))
		w.declare("app", kind, "creationPolicy: Merge", "refreshPolicy: CreatedOnce")
		assert.NotContains(w, w.awaitReady("app").Status.Conditions.Ready().Message, "not applied")
	})
}
