package replication_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"inlay.dev/inlay/internal/testenv/controllertest"
)

func (w *world) markedAsCopyIn(namespace string) string {
	return "inlay.dev/replica-of: " + w.home + "/" + w.name + ", inlay.dev/replica-in: " + namespace
}

func TestANamesakeStaysUntouched(t *testing.T) {
	forEachKind(t, func(w *world) {
		theirs := w.put(w.b, "1")
		w.put(w.home, "1", to(w.a, w.b))
		w.await("1", w.a)
		w.AwaitEvent(w.in(w.home), "Warning ReplicaConflict .*"+w.b+" is not a copy")
		w.awaitCopies("blocked", 1)
		assert.Equal(w, theirs, w.Get(w.in(w.b)))

		w.Delete(w.in(w.b))
		w.await("1", w.b)
	})
}

func TestACopyIsNeverASource(t *testing.T) {
	w := parallelWorld(t, "Secret")
	w.put(w.home, "1", to(w.a))
	w.await("1", w.a)
	w.Delete(w.in(w.home))
	w.Patch(w.in(w.a), annotated(to(w.b, w.home)))
	w.reconcileCopy()
	w.holds(t, "", w.b, w.home)
}

func TestAMarkGetsNoDataThatTheSourceDoesNotSend(t *testing.T) {
	w := parallelWorld(t, "Secret")
	marked := w.put(w.b, "theirs", w.markedAsCopyIn(w.b), to(w.b))
	w.put(w.home, "1", to(w.a))
	w.await("1", w.a)
	w.reconcileCopy()
	assert.Equal(t, marked, w.Get(w.in(w.b)))
}

func TestOfTwoSourcesTheFirstKeepsANamespace(t *testing.T) {
	w := parallelWorld(t, "Secret")
	other := cluster.Namespace(t)
	w.put(w.home, "first", to(w.a), deleting)
	w.await("first", w.a)
	w.put(other, "second", to(w.a, w.b, w.home))
	w.await("second", w.b)
	w.AwaitEvent(w.in(other), "Warning ReplicaConflict .*"+w.a+" is a copy from the namespace "+w.home)
	w.holds(t, "first", w.a, w.home)
	assert.Empty(t, w.changes())

	w.Patch(w.in(w.home), annotated(to("false")))
	w.await("second", w.a)
}

func TestACopyThatAnotherControllerTakesOverIsLeftToIt(t *testing.T) {
	w := parallelWorld(t, "Secret")
	w.put(w.home, "1", to(w.a, w.b), deleting)
	w.await("1", w.a, w.b)
	w.Patch(w.in(w.a), w.data("theirs")+", metadata: {"+owner+"}")
	w.Patch(w.in(w.b), w.data("theirs")+`, metadata: {labels: {reconcile.external-secrets.io/managed: "true"}}`)
	w.awaitCopies("blocked", 2)
	w.AwaitEvent(w.in(w.home), "Warning ReplicaConflict .*taken over")

	w.Patch(w.in(w.home), annotated(to("false")))
	w.reconcileCopy()
	w.holds(t, "theirs", w.a, w.b)
}

func TestAnObjectThatTakesACopysPlaceAtTheLastMomentIsSpared(t *testing.T) {
	t.Parallel()
	for method, change := range map[string]string{"PUT": "data: {key: AAAA}", "DELETE": annotated(to("false"))} {
		t.Run(method, func(t *testing.T) {
			w := parallelWorld(t, "Secret")
			w.put(w.home, "1", to(w.b), deleting)
			w.await("1", w.b)
			raced := make(chan struct{})
			race := sync.OnceFunc(func() {
				w.Patch(w.in(w.b), w.data("theirs")+", metadata: {annotations: null}")
				close(raced)
			})
			defer w.Intercept("^"+method+" .*/"+w.name, func(send controllertest.Send) (*http.Response, error) {
				race()
				return send()
			})()

			w.Patch(w.in(w.home), change)
			w.Eventually(func(t *assert.CollectT) { w.holds(t, "theirs", w.b) })
			<-raced
			w.reconcileCopy()
			w.holds(t, "theirs", w.b)
			assert.Len(t, w.changes(), 1)
		})
	}
}

func TestTakingOverFromReplizieren(t *testing.T) {
	w := soleWorld(t, "Secret")
	edited, unlisted, owned := cluster.Namespace(t), cluster.Namespace(t), cluster.Namespace(t)
	const claims = "argocd.argoproj.io/tracking-id: app"
	// This source lists its own namespace and was written last: only its age shows what it is.
	list := to(w.home, w.a, w.b, edited, owned)
	w.put(w.home, "1", list, claims)
	w.AwaitNextSecond()
	adopted := w.put(w.a, "1", list, claims)
	w.put(edited, "theirs", list)
	w.put(unlisted, "1", list)
	w.Create(w.in(owned), w.data("1")+", metadata: {"+owner+", annotations: {"+list+"}}")
	w.Patch(w.in(w.home), annotated("note: later"))

	sameSecond := w.sibling()
	const all = `replizieren.dev/replicate-all: "true", inlay.dev/replicate-selector: "team=none"`
	sameSecond.put(w.b, "1", all)
	sameSecond.put(w.a, "1", all)

	w.start()
	w.await("1", w.b)
	w.AwaitEvent(w.in(w.home), "Warning ReplicaConflict .*"+edited+" has the same annotations but other data")
	w.AwaitEvent(w.in(unlisted), "Warning NotASource .*"+w.home)
	w.AwaitEvent(sameSecond.in(w.a), "Warning NotASource .*"+w.b)
	w.awaitCopies("current", 2)

	w.Patch(w.in(w.home), w.data("2"))
	w.await("2", w.a, w.b)
	copied := w.Get(w.in(w.a))
	assert.Equal(t, adopted.GetUID(), copied.GetUID())
	assert.NotContains(t, copied.GetAnnotations(), "argocd.argoproj.io/tracking-id")

	// Made anew, the source is the youngest of them.
	w.AwaitNextSecond()
	w.Stop(t)
	w.Delete(w.in(w.home))
	w.put(w.home, "3", list)
	w.start()
	w.await("3", w.a, w.b)
	w.reconcileCopy()
	w.holds(t, "theirs", edited)
	w.holds(t, "1", unlisted, owned)
}

func TestACopyThatItsNamespaceHasTakenForItselfIsNoSource(t *testing.T) {
	w := soleWorld(t, "Secret")
	w.put(w.home, "1", to(w.a, w.b), deleting)
	w.start()
	w.await("1", w.a, w.b)
	w.Stop(t)
	w.Patch(w.in(w.b), w.data("theirs")+", "+annotated("inlay.dev/replica-of: null"))
	w.Delete(w.in(w.home))
	w.Delete(w.in(w.a))
	w.start()
	w.AwaitEvent(w.in(w.b), "Warning NotASource .*inlay.dev/replica-in")
	w.reconcileCopy()
	w.holds(t, "", w.a)

	w.Patch(w.in(w.b), annotated("inlay.dev/replica-in: null"))
	w.await("theirs", w.a)
}

func TestAnUnadoptedCopyDoesNotStepInForItsSource(t *testing.T) {
	w := parallelWorld(t, "Secret")
	list := to(w.home, w.a, w.b)
	w.put(w.home, "1", list, deleting)
	w.await("1", w.a, w.b)
	w.Patch(w.in(w.b), w.data("theirs")+", "+annotated("inlay.dev/replica-of: null", "inlay.dev/replica-in: null"))
	w.AwaitEvent(w.in(w.home), "Warning ReplicaConflict .*"+w.b+" has the same annotations but other data")

	w.Patch(w.in(w.home), annotated(to("false")))
	w.AwaitEvent(w.in(w.b), "Warning NotASource .*was a copy")
	w.await("", w.a)
	w.Delete(w.in(w.home))
	w.reconcileCopy()
	w.holds(t, "", w.home, w.a)

	w.put(w.home, "2", list)
	w.await("2", w.a)
	w.holds(t, "theirs", w.b)

	// Annotations of its own make it a source.
	other := cluster.Namespace(t)
	w.Patch(w.in(w.b), annotated(to(other)))
	w.await("theirs", other)
}

func TestAnUnadoptedCopyIsNoSourceAfterARestart(t *testing.T) {
	w := soleWorld(t, "Secret")
	w.options.Home = cluster.Namespace(t)
	record := controllertest.Object{Kind: "ConfigMap", Namespace: w.options.Home, Name: "inlay-replication-leftovers"}
	key := fmt.Sprintf("%.12x", sha256.Sum256([]byte("Secret/"+w.name)))
	isRecorded := func() bool {
		stored := w.Get(record)
		return stored != nil && strings.Contains(fmt.Sprint(stored.Object["data"]), key)
	}
	list := to(w.a, w.b)
	w.put(w.home, "1", list)
	theirs := w.put(w.b, "theirs", list)
	w.start()
	w.await("1", w.a)
	w.Eventually(func(t *assert.CollectT) { assert.True(t, isRecorded()) })

	w.Stop(t)
	w.Delete(w.in(w.home))
	w.Delete(w.in(w.a))
	w.start()
	w.AwaitEvent(w.in(w.b), "Warning NotASource .*was a copy")
	w.reconcileCopy()
	w.holds(t, "", w.a)
	assert.Equal(t, theirs, w.Get(w.in(w.b)))

	w.Delete(w.in(w.b))
	w.Eventually(func(t *assert.CollectT) { assert.False(t, isRecorded()) })
}
