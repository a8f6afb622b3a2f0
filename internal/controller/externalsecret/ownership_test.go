package externalsecret_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

func TestWhatWasNeverOursIsNeverDeleted(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.put(kind, "app", foreign)
		w.declare("app", kind, "deletionPolicy: Delete")
		es := w.awaitFailure("app", "not this ExternalSecret's to delete")
		require.Contains(w, es.Finalizers, v1.FinalizerCleanup)

		w.remove("app")
		assert.Equal(w, foreign, w.keys(kind))
		assert.Zero(w, w.writes(kind))
	})
}

func TestADeleteSparesANamesakeThatCameMeanwhile(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "deletionPolicy: Delete")
		w.awaitSync("app")

		w.beforeFirstWrite(kind, func() {
			w.delete(kind.apiVersion, kind.kind, "app")
			w.put(kind, "app", foreign)
		})
		w.remove("app")
		assert.Equal(w, foreign, w.keys(kind))
	})
}

func TestAnOrphaningDeleteKeepsTheTarget(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "deletionPolicy: Delete")
		w.awaitSync("app")

		w.delete("external-secrets.io/v1", "ExternalSecret", "app", client.PropagationPolicy(metav1.DeletePropagationOrphan))
		w.eventually(func(t *assert.CollectT) {
			assert.Equal(t, []string{metav1.FinalizerOrphanDependents}, w.get(externalSecrets, "app").GetFinalizers())
		})
		assert.Equal(w, synced, w.keys(kind))
	})
}

func TestOthersMetadataStays(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.put(kind, "app", keys{"a": "0"})
		w.patch(kind.apiVersion, kind.kind, "app", `{metadata: {labels: {theirs: x}, annotations: {theirs: x}, finalizers: [example.com/theirs],
			ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: parent, uid: "1"}]}}`)
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, `template: {metadata: {labels: {ours: "v{{ .a }}"}, annotations: {ours: "v{{ .a }}"}, finalizers: [example.com/ours]}}`)
		w.awaitSync("app")
		target := w.get(kind, "app")
		assert.Subset(w, target.GetLabels(), keys{"theirs": "x", "ours": "v1"})
		assert.Subset(w, target.GetAnnotations(), keys{"theirs": "x", "ours": "v1"})
		assert.ElementsMatch(w, []string{"example.com/theirs", "example.com/ours"}, target.GetFinalizers())
		assert.Len(w, target.GetOwnerReferences(), 2)

		w.declare("app", kind, "creationPolicy: Orphan")
		w.awaitSync("app")
		target = w.get(kind, "app")
		assert.Equal(w, keys{"theirs": "x", v1.LabelManaged: "true"}, target.GetLabels())
		assert.NotContains(w, target.GetAnnotations(), "ours")
		assert.Equal(w, "x", target.GetAnnotations()["theirs"])
		assert.Equal(w, []string{"example.com/theirs"}, target.GetFinalizers())
		assert.Equal(w, []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "parent", UID: "1"}}, target.GetOwnerReferences())
	})
}

func TestMergeKeepsTheTargetsTrackingMarks(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		const marks = `{metadata: {labels: {kustomize.toolkit.fluxcd.io/name: %s, team: %[1]s}, annotations: {argocd.argoproj.io/tracking-id: %[1]s}}}`
		w.put(kind, "app", foreign)
		w.patch(kind.apiVersion, kind.kind, "app", fmt.Sprintf(marks, "theirs"))
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "creationPolicy: Merge")
		w.patch("external-secrets.io/v1", "ExternalSecret", "app", fmt.Sprintf(marks, "ours"))
		w.awaitSync("app")

		target := w.get(kind, "app")
		assert.Subset(w, target.GetLabels(), keys{"kustomize.toolkit.fluxcd.io/name": "theirs", "team": "ours"})
		assert.Equal(w, "theirs", target.GetAnnotations()["argocd.argoproj.io/tracking-id"])
	})
}

func TestARenamedTargetIsRemoved(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "")
		w.awaitSync("app")

		w.declare("app", kind, `name: renamed, template: {data: {a: "{{ .typo }}"}}`)
		w.awaitFailure("app", "typo")
		assert.Equal(w, synced, w.keys(kind), "the old one stays until the new one stands")

		w.stop()
		w.declare("app", kind, "name: renamed")
		w.start()
		w.awaitSync("app")
		assert.Nil(w, w.keys(kind))
		assert.Equal(w, synced, kind.keysOf(w.get(kind, "renamed")))

		w.declare("app", kind, "creationPolicy: Orphan, name: renamed")
		w.awaitSync("app")
		w.declare("app", kind, "")
		w.awaitSync("app")
		assert.NotNil(w, w.get(kind, "renamed"), "an orphan is not ours to remove")
	})
}

func TestAnotherKindIsARenameAndAnotherVersionIsNot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store.set("app", `{"a": "1", "b": "1"}`)
	w.declare("app", secret, "")
	assert.Equal(t, "app", w.awaitSync("app").Status.Binding.Name)

	w.declare("app", widget, "")
	assert.Empty(t, w.awaitSync("app").Status.Binding.Name)
	assert.Nil(t, w.keys(secret))
	before := w.get(widget, "app")

	w.declare("app", widget, "manifest: {apiVersion: example.com/v2, kind: Widget}")
	w.awaitSync("app")
	assert.Equal(t, before.GetUID(), w.get(widget, "app").GetUID())
}

func TestTheSecondOwnerFailsAndNamesTheFirst(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("first", `{"a": "1", "b": "1"}`)
		w.store.set("second", `{"a": "2", "c": "2"}`)
		w.declare("first", kind, "deletionPolicy: Delete")
		w.awaitSync("first")
		for _, policy := range []string{"Merge", "Orphan", "Owner"} {
			w.declare("second", kind, "creationPolicy: "+policy)
			w.awaitFailure("second", "controlled by ExternalSecret first")
			assert.Equal(w, synced, w.keys(kind))
		}

		w.remove("first")
		w.awaitKeys(kind, changed)
	})
}

func TestOwnerDoesNotTakeAnotherControllersObject(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.put(kind, "app", foreign)
		w.patch(kind.apiVersion, kind.kind, "app", `{metadata: {ownerReferences: [{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, name: sealed, uid: "1", controller: true}]}}`)
		w.store.set("app", `{"a": "1"}`)
		before := w.get(kind, "app")
		w.declare("app", kind, "")
		w.awaitFailure("app", "controlled by SealedSecret sealed")
		assert.Equal(w, before, w.get(kind, "app"))
	})
}

func TestANewTargetTakesOneRequest(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.beforeFirstWrite(kind, func() { assert.Zero(w, w.count(`^GET \S+/`+kind.plural+`/app`)) })
		w.declare("app", kind, "")
		w.awaitSync("app")
		assert.Equal(w, synced, w.keys(kind))
		assert.Equal(w, 1, w.writes(kind))
	})
}

func TestACreateLeavesANamesakeThatSharesNoField(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		w.beforeFirstWrite(kind, func() {
			w.put(kind, "app", foreign)
			w.patch(kind.apiVersion, kind.kind, "app",
				`{metadata: {ownerReferences: [{apiVersion: external-secrets.io/v1, kind: ExternalSecret, name: other, uid: "1", controller: true}]}}`)
		})
		w.declare("app", kind, "creationPolicy: Orphan")
		w.awaitFailure("app", "is controlled by ExternalSecret other")
		assert.Equal(w, foreign, w.keys(kind))
	})
}

func TestARestoredExternalSecretFindsItsTarget(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "")
		w.awaitSync("app")
		w.remove("app")

		w.declare("app", kind, "")
		es := w.awaitSync("app")
		owners := w.get(kind, "app").GetOwnerReferences()
		require.Len(w, owners, 1)
		assert.Equal(w, es.UID, owners[0].UID)
	})
}

func TestTwoThatMergeShareATargetButNoKey(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("first", `{"a": "1"}`)
		w.store.set("second", `{"b": "1"}`)
		more := keys{"second": ", annotations: {note: x}"}
		for _, name := range []string{"first", "second"} {
			w.declare(name, kind, "creationPolicy: CreateOrMerge, template: {metadata: {labels: {by: "+name+"}"+more[name]+"}}")
			w.awaitSync(name)
		}
		w.settle(kind)
		assert.Equal(w, synced, w.keys(kind))
		assert.Equal(w, 1, w.store.readsOf("first"), "the other's write is no drift")

		w.store.set("second", `{"a": "2"}`)
		w.forceSync("second")
		w.awaitFailure("second", "ExternalSecret first writes another value")
		assert.Equal(w, synced, w.keys(kind))

		w.remove("first")
		w.awaitKeys(kind, keys{"a": "2"})
	})
}

func TestOrphanKeepsWhatAnotherExternalSecretMerges(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.store.set("first", `{"a": "1"}`)
		w.declare("first", kind, "creationPolicy: Orphan")
		w.awaitSync("first")
		w.generator("Password", "db", "{}")
		w.declare("second", kind, "creationPolicy: Merge", once, "dataFrom: ["+from("Password", "db", false)+"]")
		w.awaitSync("second")
		password := w.keys(kind)["password"]
		require.NotEmpty(w, password)

		w.store.set("first", `{"a": "2"}`)
		w.forceSync("first")
		w.awaitSync("first")
		w.settle(kind)
		assert.Equal(w, keys{"a": "2", "password": password}, w.keys(kind))
		w.awaitReady("second")
	})
}

func TestMergeNeverCreatesATargetThatWentMeanwhile(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.put(kind, "app", foreign)
		w.beforeFirstWrite(kind, func() { w.delete(kind.apiVersion, kind.kind, "app") })
		w.store.set("app", `{"a": "1"}`)
		w.declare("app", kind, "creationPolicy: Merge")
		assert.Equal(w, kind.reason("Missing"), w.awaitSync("app").Status.Conditions.Ready().Reason)
		assert.Nil(w, w.keys(kind))
	})
}

func TestAWriteThatLosesARaceIsPlannedAgain(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.beforeFirstWrite(kind, func() { w.put(kind, "app", keys{"a": "0"}) })
		w.store.set("app", `{"a": "1", "b": "1"}`)
		w.declare("app", kind, "creationPolicy: CreateOrMerge, updatePolicy: IfNotExists")
		w.awaitSync("app")
		assert.Equal(w, keys{"a": "0", "b": "1"}, w.keys(kind))
		assert.Equal(w, 1, w.store.readsOf("app"))
	})
}
