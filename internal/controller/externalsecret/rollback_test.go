package externalsecret_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// command sets an annotation to a YAML value, and waits for the answer.
func (w *world) command(key, value string) *v1.ExternalSecret {
	w.Helper()
	w.patch(secretsAPI, externalSecrets.kind, "app", fmt.Sprintf("{metadata: {annotations: {%s: %s}}}", key, value))
	return w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
		assert.Equal(t, es.SyncVersion(), es.Status.ObservedVersion)
	})
}

func suspendedOf(es *v1.ExternalSecret) v1.Condition {
	return es.Status.Conditions.Of(v1.ConditionSuspended)
}

func TestARollbackHoldsUntilItIsResumed(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		good, bad := keys{"a": "good"}, keys{"a": "bad", "b": "1", "c": "1"}
		w.store.set("app", `{"a": "good"}`)
		w.declare("app", kind, "", "refreshInterval: 1s")
		w.awaitSync("app")
		w.rotate(`{"a": "bad", "b": "1", "c": "1"}`)

		es := w.command(v1.AnnotationRollback, `"1"`)
		assert.Equal(w, good, w.keys(kind), "losing most keys is what was asked for")
		assert.Equal(w, v1.CauseRollback, es.Status.History[0].Cause)
		assert.Equal(w, v1.ReasonRolledBack, suspendedOf(es).Reason)
		assert.NotContains(w, w.get(kind, "app").GetAnnotations(), v1.AnnotationRollback)

		// These push the revision out of the history.
		for range 4 {
			w.restart()
			w.put(kind, "app", keys{"a": "by hand"})
			w.awaitKeys(kind, good)
			w.forceSync("app")
			es = w.awaitSync("app")
		}
		assert.Nil(w, es.Status.History.Find(1))
		assert.Equal(w, good, w.keys(kind))

		es = w.command(v1.AnnotationRollback, "null")
		assert.Equal(w, bad, w.keys(kind))
		assert.Zero(w, suspendedOf(es))
		assert.Zero(w, es.Status.RolledBackTo)
	})
}

func TestARollbackKeepsGeneratedValuesAndRestoresASearch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.generator("Password", "db", "{}")
	w.store.set("folder/a", "good")
	w.declare("app", secret, "", "dataFrom: [{find: {path: folder}}, {extract: {key: later, optional: true}}, "+from("Password", "db", false)+"]")
	w.awaitSync("app")
	good := w.keys(secret)
	w.store.set("folder/a", "bad")
	w.store.set("folder/b", "new")
	w.store.set("later", `{"c": "new"}`)
	w.rotate("")
	require.Equal(t, keys{"a": "bad", "b": "new", "c": "new", "password": good["password"]}, w.keys(secret))

	assert.Contains(t, suspendedOf(w.command(v1.AnnotationRollback, `"1"`)).Message, "generated values")
	assert.Equal(t, good, w.keys(secret))
	w.command(v1.AnnotationRollback, "null")
	assert.Equal(t, good["password"], w.keys(secret)["password"])
}

func TestARollbackThatCannotBeExactChangesNothing(t *testing.T) {
	t.Parallel()
	const extracts = "dataFrom: [{extract: {key: app}}]"
	for _, c := range []struct {
		cause, to, spec string
		meanwhile       func(*world)
	}{
		{"must be the number of a revision", "previous", extracts, func(*world) {}},
		{"has no revision 7", "7", extracts, func(*world) {}},
		{"keeps no versions", "1", "dataFrom: [{extract: {key: app, metadataPolicy: Fetch}}]", func(*world) {}},
		{`version 1 of "app" is deleted or destroyed`, "1", extracts, func(w *world) { w.store.destroy("app") }},
		{"is not the one that was read then", "1", extracts, func(w *world) { w.store.destroy("app"); w.store.set("app", `{"a": "bad"}`) }},
		{`key "folder/a" is no longer found`, "1", "dataFrom: [{extract: {key: app}}, {find: {path: folder}}]", func(w *world) { w.store.destroy("folder/a") }},
		{"that revision did not read it", "1", extracts, func(w *world) {
			w.declare("app", secret, "deletionPolicy: Delete", "data: [{secretKey: b, remoteRef: {key: folder/a}}]")
			w.awaitSync("app")
		}},
		{"is never rewritten", "1", extracts, func(w *world) { w.declare("app", secret, "updatePolicy: IfNotExists"); w.awaitSync("app") }},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.store.set("app", `{"a": "good"}`)
			w.store.set("folder/a", "1")
			w.declare("app", secret, "deletionPolicy: Delete", c.spec)
			w.awaitSync("app")
			w.rotate(`{"a": "bad"}`)
			c.meanwhile(w)
			before := w.get(secret, "app")
			ready := w.command(v1.AnnotationRollback, strconv.Quote(c.to)).Status.Conditions.Ready()
			assert.Equal(t, []string{"False", v1.ReasonRollbackFailed}, []string{string(ready.Status), ready.Reason})
			assert.Contains(t, ready.Message, c.cause)
			assert.Equal(t, before, w.get(secret, "app"))
		})
	}
}

func TestTheWayBackOutlastsRepairsAndSkipsWhatWasLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "good"}`)
	w.declare("app", secret, "")
	w.awaitSync("app")
	w.rotate(`{"a": "bad"}`)
	for range 5 {
		w.restart()
		w.put(secret, "app", keys{"a": "by hand"})
		w.awaitKeys(secret, keys{"a": "bad"})
	}
	history := w.rotate(`{"a": "bad"}`).Status.History
	require.Len(t, history, 5)
	require.Equal(t, int64(1), history[4].Number)

	w.command(v1.AnnotationRollback, `"1"`)
	assert.True(t, w.command(v1.AnnotationRollback, "null").Status.History[0].RolledBackFrom, "it is resumed too early")
	assert.Equal(t, "1", w.rotate(`{"a": "mended"}`).Status.History.Previous().Versions[0].Version)
}

func TestASuccessorWaitsForOneThatIsStopped(t *testing.T) {
	t.Parallel()
	for _, annotation := range []string{v1.AnnotationSuspend, v1.AnnotationRollback} {
		w := newWorld(t, withoutRetries)
		w.store.set("app", `{"a": "good"}`)
		w.declare("app", secret, "")
		w.awaitSync("app")
		w.command(annotation, `"1"`)
		w.store.set("app", `{"a": "new"}`)
		w.apply(`{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: renamed, annotations: {inlay.dev/replaces: app}},
			spec: {secretStoreRef: {name: store}, target: {name: app}, dataFrom: [{extract: {key: app}}]}}`)
		w.awaitFailure("renamed", "resume it first")
		assert.Equal(t, keys{"a": "good"}, w.keys(secret))
		w.command(annotation, "null")
		assert.Equal(t, "app", w.awaitSync("renamed").Status.Replaced)
	}
}

func TestASyncThatAsksForNoNewPasswordIsHeldIfItNeedsOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.generator("Password", "db", "{}")
	w.store.set("app", `{"host": "a"}`)
	w.declare("app", secret, `template: {data: {url: "postgres://app:{{ .password }}@{{ .host }}/db"}}`, "dataFrom: [{extract: {key: app}}, "+from("Password", "db", false)+"]")
	w.awaitSync("app")
	before := w.keys(secret)
	w.store.set("app", `{"host": "b"}`)
	w.annotate("app", v1.AnnotationSync)
	w.awaitHold("app", "cannot be recovered")
	assert.Equal(t, before, w.keys(secret))
	w.annotate("app", v1.AnnotationConfirm)
	w.awaitSync("app")
	assert.Contains(t, w.keys(secret)["url"], "@b/db")
}
