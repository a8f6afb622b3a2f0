package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestDriftIsRepairedFromAWatch(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Owner", "CreateOrMerge", "Merge"} {
		t.Run(policy, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				w.put(kind, "app", keys{"a": "0"})
				w.store.set("app", `{"a": "1", "b": "1"}`)
				w.declare("app", kind, "template: {metadata: {labels: {team: blue}}}, creationPolicy: "+policy, "refreshPolicy: CreatedOnce")
				w.awaitSync("app")

				w.put(kind, "app", keys{"a": "edited"})
				w.awaitKeys(kind, synced)

				w.patch(kind.apiVersion, kind.kind, "app", "{metadata: {labels: null}}")
				w.eventually(func(t *assert.CollectT) { assert.Equal(t, "blue", w.get(kind, "app").GetLabels()["team"]) })

				w.settle(kind)
				w.stop()
				w.put(kind, "app", keys{"b": "edited while down"})
				w.start()
				w.awaitKeys(kind, synced)

				w.restart()
				w.settle(kind)
				w.delete(kind.apiVersion, kind.kind, "app")
				if policy == "Merge" {
					w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
						assert.Equal(t, kind.reason("Missing"), es.Status.Conditions.Ready().Reason)
					})
					w.put(kind, "app", keys{"a": "0"})
				}
				w.awaitKeys(kind, synced)
			})
		})
	}
}

func TestAnOrphanIsRepairedAtTheNextRefresh(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "creationPolicy: Orphan")
		w.awaitSync("app")
		w.put(kind, "app", keys{"a": "edited"})
		w.settle(kind)
		assert.Equal(w, "edited", w.keys(kind)["a"])

		w.declare("app", kind, "creationPolicy: Orphan", "refreshInterval: 1s")
		w.awaitSync("app")
		w.put(kind, "app", keys{"a": "edited"})
		w.awaitKeys(kind, synced)
	})
}

func TestWhatOthersAddIsNoDrift(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "")
		w.awaitSync("app")

		w.patch(kind.apiVersion, kind.kind, "app", "{metadata: {labels: {theirs: x}, annotations: {theirs: x}, finalizers: [example.com/theirs]}}")
		if kind.kind == widget.kind {
			w.patch(kind.apiVersion, kind.kind, "app", "{spec: {replicas: 3}}")
		}
		w.settle(kind)
		w.restart()
		w.settle(kind)
		assert.Equal(w, 1, w.store.readsOf("app"))
		assert.Equal(w, 1, w.writes(kind))
	})
}
