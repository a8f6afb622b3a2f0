package replication_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCopiesOutliveTheirSourceAndTheirEntry(t *testing.T) {
	w := parallelWorld(t, "Secret")
	w.put(w.home, "1", to(w.a, w.b))
	w.await("1", w.a, w.b)
	w.Patch(w.in(w.home), w.data("2")+", "+annotated(to(w.a)))
	w.await("2", w.a)
	w.Delete(w.in(w.home))
	w.settleDeletions()
	w.holds(t, "2", w.a)
	w.holds(t, "1", w.b)
	w.awaitCopies("current", 0)
}

func TestDeleteRemovesCopiesWithTheirEntryOrTheirSource(t *testing.T) {
	forEachKind(t, func(w *world) {
		labelled, foreign := cluster.Namespace(w), cluster.Namespace(w)
		w.Patch(namespace(labelled), "metadata: {labels: {team: "+w.name+"}}")
		w.put(foreign, "theirs")
		w.put(w.home, "1", to(w.a, w.b, foreign), `inlay.dev/replica-deletion: "delete "`, "inlay.dev/replicate-selector: team="+w.name)
		w.await("1", w.a, w.b, labelled)

		w.Patch(namespace(labelled), "metadata: {labels: {team: null}}")
		w.Patch(w.in(w.home), annotated(to(w.a, foreign)))
		w.await("", w.b, labelled)
		w.holds(w, "1", w.a)

		w.Delete(w.in(w.home))
		w.await("", w.a)
		w.holds(w, "theirs", foreign)
	})
}

func TestDeleteAppliesToASourceThatWentWhileTheControllerWasDown(t *testing.T) {
	w := soleWorld(t, "Secret")
	w.start()
	w.put(w.home, "1", to(w.a), deleting)
	w.await("1", w.a)
	w.Stop(t)
	w.Delete(w.in(w.home))
	w.start()
	w.await("", w.a)
}

func TestDeleteSparesWhatIsInDoubt(t *testing.T) {
	w := parallelWorld(t, "Secret")
	spared := map[string]func(*world){
		"a mistyped list":   func(w *world) { w.Patch(w.in(w.home), annotated(to(w.a+";"+w.b))) },
		"a broken selector": func(w *world) { w.Patch(w.in(w.home), annotated(to(), `inlay.dev/replicate-selector: "a in"`)) },
		"the policy went with the entry, and later the source": func(w *world) {
			w.Patch(w.in(w.home), "metadata: {annotations: null}")
			w.Eventually(func(t *assert.CollectT) {
				assert.NotContains(t, w.Get(w.in(w.a)).GetAnnotations(), "inlay.dev/replica-deletion")
			})
			w.Delete(w.in(w.home))
		},
		"the policy went just before the source": func(w *world) {
			w.Patch(w.in(w.home), "metadata: {finalizers: [example.com/hold]}")
			w.Delete(w.in(w.home))
			w.Patch(w.in(w.home), annotated("inlay.dev/replica-deletion: Retain"))
			w.Patch(w.in(w.home), "metadata: {finalizers: null}")
		},
		"a source that is made anew": func(w *world) {
			w.Delete(w.in(w.home))
			w.put(w.home, "1", to(w.a), deleting)
		},
	}
	var checks []func()
	for reason, doubt := range spared {
		group := w.sibling()
		group.put(w.home, "1", to(w.a), deleting)
		group.await("1", w.a)
		doubt(group)
		checks = append(checks, func() { assert.Empty(t, w.Requests("^DELETE .*/"+group.name), reason) })
	}
	// Someone's duplicates of a copy, in another namespace and under another name.
	renamed := w.sibling()
	w.put(w.b, "1", w.markedAsCopyIn(w.a), deleting)
	renamed.put(w.a, "1", w.markedAsCopyIn(w.a), deleting)

	w.settleDeletions()
	for _, check := range checks {
		check()
	}
	w.holds(t, "1", w.b)
	renamed.holds(t, "1", w.a)
}
