package externalsecret_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// fight repeats an edit whenever it has been undone, until a repair is put off.
func (w *world) fight(edit func(), isUndone func() bool, message func() string) {
	w.Helper()
	edit()
	w.eventually(func(t *assert.CollectT) {
		if isUndone() {
			edit()
		}
		assert.Contains(t, message(), "the next repair is at")
	})
}

func (w *world) message(kind targetKind, name string) string {
	return fmt.Sprint(w.get(kind, name).Object["status"])
}

func TestAFightOverAKeyBacksOffAndNamesTheOtherWriter(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "")
		w.awaitSync("app")
		w.fight(func() { w.put(kind, "app", keys{"a": "edited"}) }, func() bool { return w.keys(kind)["a"] == "1" }, func() string { return w.message(externalSecrets, "app") })
		assert.Regexp(w, `"someone" changes \S*data.a of`, w.awaitEvent("app", v1.EventWriteConflict))
		w.awaitKeys(kind, synced)
		w.awaitReady("app")
	})
}

func TestAFightOverAForeignKeyTakesNoLease(t *testing.T) {
	w, issued := newLeaseWorld(t, time.Hour)
	w.declare("app", secret, "", "dataFrom: ["+from("VaultDynamicSecret", "db", false)+"]")
	w.awaitSync("app")
	w.fight(func() { w.put(secret, "app", foreign) }, func() bool { return len(w.keys(secret)) == 1 }, func() string { return w.message(externalSecrets, "app") })
	assert.Contains(t, w.awaitEvent("app", v1.EventWriteConflict), `"someone" changes data.theirs`)
	assert.Len(t, issued.state(), 1)
}

func TestAnApplierOfAnAtomicListIsNamedWithWhatToIgnore(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	manifest := appliedWidget("hosts: [{name: a}]")
	w.applyAs(flux, manifest)
	w.store.set("app", `{"token": "one"}`)
	w.declare("app", widget, "creationPolicy: Merge, "+literal("spec.hosts[0].token", "{{ .token }}"))
	w.awaitSync("app")
	w.applyAs(flux, manifest)
	assert.Contains(t, w.awaitEvent("app", v1.EventWriteConflict), `"kustomize-controller" changes spec.hosts of Widget app`)
	assert.Contains(t, w.spec(widget), "token: one")
}

func TestWritesToTheTargetOfAFailingSyncDoNotDriveTheStore(t *testing.T) {
	t.Parallel()
	for _, kind := range []targetKind{secret, configMap, widget} {
		t.Run(kind.kind, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, withoutRetries)
			w.store.set("app", `{"a": "1"}`)
			w.declare("app", kind, "")
			w.awaitSync("app")
			w.store.failReads(errors.New("denied"))
			w.forceSync("app")
			w.awaitFailure("app", "denied")

			edits := 0
			w.eventually(func(t *assert.CollectT) {
				edits++
				w.patch(kind.apiVersion, kind.kind, "app", fmt.Sprintf("{metadata: {annotations: {seen: x%d}}}", edits))
				assert.Greater(t, edits, 40)
				assert.Contains(t, strings.Join(w.events("app", v1.EventWriteConflict), ""), `"someone"`)
			})
			assert.Less(t, w.store.readsOf("app"), 12)
		})
	}
}

func TestOthersLabelsOnAChildStayAndAFightBacksOff(t *testing.T) {
	w := newWorld(t, clusterWide)
	parents := targetKind{apiVersion: secretsAPI, kind: "ClusterExternalSecret"}
	w.store.set("app", `{"a": "1"}`)
	selection := "namespaces: [" + w.namespace + "], externalSecretName: app, "
	w.spread(selection + "externalSecretMetadata: {labels: {team: blue, dropped: x}}")
	w.awaitChildren("app", w.namespace)
	w.patch(secretsAPI, "ExternalSecret", "app", "{metadata: {labels: {theirs: x}, annotations: {inlay.dev/confirm: own}}}")
	w.spread(selection + "externalSecretMetadata: {labels: {team: blue}}")
	w.awaitChildren("app", w.namespace)
	assert.Equal(t, keys{"team": "blue", "theirs": "x"}, w.get(externalSecrets, "app").GetLabels())

	w.patch(secretsAPI, parents.kind, w.namespace, "{metadata: {annotations: {inlay.dev/confirm: parents}}}")
	w.eventually(func(t *assert.CollectT) {
		assert.Equal(t, "parents", w.get(externalSecrets, "app").GetAnnotations()[v1.AnnotationConfirm])
		assert.Contains(t, w.message(parents, w.namespace), "parents")
	})
	w.patch(secretsAPI, "ExternalSecret", "app", "{metadata: {annotations: {inlay.dev/confirm: own}}}")

	w.fight(func() { w.patch(secretsAPI, "ExternalSecret", "app", "{metadata: {labels: {team: red}}}") },
		func() bool { return w.get(externalSecrets, "app").GetLabels()["team"] == "blue" }, func() string { return w.message(parents, w.namespace) })
	assert.Equal(t, "own", w.get(externalSecrets, "app").GetAnnotations()[v1.AnnotationConfirm], "a request is passed on once")
	inDefault := &world{TB: t, namespace: metav1.NamespaceDefault}
	assert.Contains(t, inDefault.awaitEvent(w.namespace, v1.EventWriteConflict), `"someone"`)
}

func TestARenamedChildGoesOnlyWhenItsTargetIsHandedOver(t *testing.T) {
	w := newWorld(t, clusterWide)
	parents := targetKind{apiVersion: secretsAPI, kind: "ClusterExternalSecret"}
	w.generator("Password", "db", "{}")
	w.store.set("app", `{"host": "a"}`)
	for _, kind := range []targetKind{secret, configMap, widget} {
		for _, target := range []string{"name: app, ", ""} {
			rename := func(name string) {
				w.apply(fmt.Sprintf(`{apiVersion: %s, kind: ClusterExternalSecret, metadata: {name: %s}, spec: {namespaces: [%[2]s], externalSecretName: %s,
					externalSecretSpec: {secretStoreRef: {name: store}, dataFrom: [{extract: {key: app}}, %s], target: {%smanifest: {apiVersion: %s, kind: %s}, deletionPolicy: Delete}}}}`,
					secretsAPI, w.namespace, name, from("Password", "db", false), target, kind.apiVersion, kind.kind))
			}
			rename("app")
			w.awaitChildren("app", w.namespace)
			w.awaitSync("app")
			before := w.get(kind, "app")

			w.store.failReads(errors.New("sealed"))
			for _, name := range []string{"second", "third"} {
				rename(name)
				w.eventually(func(t *assert.CollectT) {
					assert.Regexp(t, "stays until "+name+".*sealed", w.message(parents, w.namespace))
				})
			}
			require.Equal(t, before, w.get(kind, "app"))

			w.store.failReads(nil)
			w.forceSync("third")
			w.awaitChildren("third", w.namespace)
			es := w.awaitReady("third")
			after := w.get(kind, es.TargetReference().Name)
			assert.Equal(t, kind.keysOf(before), kind.keysOf(after))
			assert.True(t, metav1.IsControlledBy(after, es))
			assert.Equal(t, target != "", before.GetUID() == after.GetUID())

			w.delete(secretsAPI, parents.kind, w.namespace)
			w.eventually(func(t *assert.CollectT) {
				assert.Error(t, w.connected.GetCache().Get(w.Context(), client.ObjectKey{Name: w.namespace}, &v1.ClusterExternalSecret{}))
			})
			w.remove("third")
		}
	}
}
