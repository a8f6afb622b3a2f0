package replication_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// audited is valid base64, so that it can be a value of both kinds.
const audited = "c2VjcmV0LXZhbHVl"

// awaitAudit waits for the Event on the copy in a namespace and for its log line, and checks that neither has the value.
func (w *world) awaitAudit(namespace, reason, done string) {
	w.Helper()
	message := "copy of " + w.home + "/" + w.name + ": " + done
	w.AwaitEvent(w.in(namespace), "Normal "+reason+" "+message+"\n")
	assert.Regexp(w, `"level":"INFO","msg":"`+message+`".*"namespace":"`+namespace+`"`, w.Logged.String())
	for _, value := range []string{audited, "secret-value"} {
		assert.NotContains(w, w.Events(w.in(namespace))+w.Logged.String(), value)
	}
}

func TestARemovalOfKeysIsRecorded(t *testing.T) {
	forEachKind(t, func(w *world) {
		w.put(w.home, "1", to(w.a))
		w.await("1", w.a)
		w.Patch(w.in(w.home), "data: {old: "+audited+", older: "+audited+"}")
		w.Eventually(func(t *assert.CollectT) { assert.Len(t, w.Get(w.in(w.a)).Object["data"], 3) })
		w.Patch(w.in(w.home), "data: {old: null, older: null}")
		w.awaitAudit(w.a, "ReplicaKeysRemoved", "updated to match its source; removed keys: old, older")

		w.Patch(w.in(w.a), "data: {theirs: "+audited+"}")
		w.awaitAudit(w.a, "ReplicaKeysRemoved", "updated to match its source; removed keys: theirs")

		w.Patch(w.in(w.home), w.data("2"))
		w.await("2", w.a)
		w.reconcileCopy()
		assert.Equal(w, 2, strings.Count(w.Events(w.in(w.a)), "\n"), "a new key or value is no loss")
	})
}

func TestADeletionIsRecordedWithItsCause(t *testing.T) {
	forEachKind(t, func(w *world) {
		refusing := cluster.Namespace(w)
		w.put(w.home, audited, to(w.a, w.b, refusing), deleting)
		w.await(audited, w.a, w.b, refusing)

		w.Patch(namespace(refusing), annotated(`inlay.dev/accept-replicas: "false"`))
		w.awaitAudit(refusing, "ReplicaDeleted", "deleted, because this namespace refuses copies; removed keys: key")
		w.Patch(w.in(w.home), annotated(to(w.a)))
		w.awaitAudit(w.b, "ReplicaDeleted", "deleted, because its source no longer selects this namespace; removed keys: key")
		w.Delete(w.in(w.home))
		w.awaitAudit(w.a, "ReplicaDeleted", "deleted, because its source is gone; removed keys: key")
	})
}

func TestARecreationIsRecordedEvenIfOnlyItsDeleteHappens(t *testing.T) {
	w := parallelWorld(t, "Secret")
	w.Create(w.in(w.home), "immutable: true, data: {old: "+audited+"}, "+annotated(to(w.a, w.b)))
	w.awaitCopies("current", 2)
	w.Patch(w.in(w.b), "metadata: {finalizers: [example.com/hold]}")
	w.Delete(w.in(w.home))
	w.put(w.home, "1", to(w.a, w.b))
	for _, name := range []string{w.a, w.b} {
		w.awaitAudit(name, "ReplicaRecreated", "deleted to be created again, because it is immutable; removed keys: old")
	}
	w.await("1", w.a)

	w.Delete(w.in(w.home))
	w.Create(w.in(w.home), "type: example.com/other, "+w.data("1")+", "+annotated(to(w.a)))
	w.awaitAudit(w.a, "ReplicaRecreated", "deleted to be created again, because its type changes")
}
