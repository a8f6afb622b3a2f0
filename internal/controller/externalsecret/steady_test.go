package externalsecret_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// A read that is not due gives the user of a generator a new password, so none of these may cause one.

func TestAPassingFaultStartsNoRead(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		w.loseRequest(`^PUT \S+/externalsecrets/app/status`)
		w.declare("app", kind, "")
		w.awaitSync("app")

		w.stop()
		w.loseRequest(`^GET \S+/` + kind.plural + `/app`)
		w.start()
		assert.Contains(w, w.awaitEvent("app", v1.EventUpdateFailed), "the network is down")
		w.settle(kind)
		w.awaitReady("app")
		assert.Equal(w, 1, w.store.readsOf("app"))
	})
}

func TestAnOldTargetThatResistsStartsNoRead(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "")
		w.awaitSync("app")

		w.loseRequest(`^DELETE `)
		w.declare("app", kind, "name: renamed")
		assert.Contains(w, w.awaitEvent("app", v1.EventUpdateFailed), "giving up "+kind.kind+" app")
		w.awaitKeys(kind, nil)
		assert.Empty(w, w.awaitReady("app").Status.PreviousTargets)
		assert.Equal(w, 2, w.store.readsOf("app"))
	})
}

func TestLeavingOwnerReleasesTheTargetAndStartsNoRead(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Orphan", "CreateOrMerge", "None"} {
		t.Run(policy, func(t *testing.T) {
			forEachKind(t, func(w *world, kind targetKind) {
				w.store.set("app", `{"a": "1", "b": "1"}`)
				w.declare("app", kind, "", "refreshPolicy: CreatedOnce")
				w.awaitSync("app")

				w.declare("app", kind, "creationPolicy: "+policy, "refreshPolicy: CreatedOnce")
				w.awaitReady("app")
				w.settle(kind)
				target := w.get(kind, "app")
				assert.Empty(w, target.GetOwnerReferences())
				assert.Equal(w, keys{v1.LabelManaged: "true"}, target.GetLabels())
				assert.Equal(w, synced, kind.keysOf(target))
				assert.Equal(w, 1, w.store.readsOf("app"))
			})
		})
	}
}

func TestAShutdownDuringAWriteLosesNoSync(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	interrupt, writing := w.interrupt, make(chan struct{})
	w.beforeFirstWrite(secret, func() { interrupt(); close(writing) })
	w.store.set("app", `{"a": "1"}`)
	w.declare("app", secret, "")
	<-writing
	w.restart()
	w.awaitSync("app")
	assert.Equal(t, 1, w.store.readsOf("app"))
}
