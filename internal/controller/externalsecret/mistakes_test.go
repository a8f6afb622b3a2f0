package externalsecret_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// These tests make the slips of a user in a hurry.

func (w *world) setAnnotation(key, value string) {
	w.Helper()
	w.patch(secretsAPI, "ExternalSecret", "app", fmt.Sprintf("{metadata: {annotations: {%s: %s}}}", key, value))
}

func TestAMistypedTargetNameOverwritesNothing(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		theirs := keys{"host": "theirs", "password": "theirs"}
		w.put(kind, "other", theirs)
		ours := w.syncGenerated(kind, true, "")
		w.declareGenerated("app", kind, true, "name: other")
		w.awaitHold("app", "exists already", "data.password")
		w.declareGenerated("app", kind, true, "")
		w.awaitSync("app")
		assert.Equal(w, theirs, kind.keysOf(w.get(kind, "other")))
		assert.Equal(w, ours, w.keys(kind))

		w.declareGenerated("app", kind, true, "name: other")
		w.awaitHold("app")
		w.annotate("app", v1.AnnotationConfirm)
		w.awaitSync("app")
		assert.Equal(w, ours, kind.keysOf(w.get(kind, "other")))
	})
}

func TestAnOwnerDoesNotOverwriteAnotherExternalSecret(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		first := w.syncGenerated(kind, false, "creationPolicy: Orphan", once)
		w.store.set("second", `{"host": "a", "password": "other"}`)
		w.declare("second", kind, "")
		w.awaitFailure("second", "ExternalSecret app writes another value")
		assert.Equal(w, first, w.keys(kind))
		assert.Empty(w, w.get(kind, "app").GetOwnerReferences())
	})
}

func TestForceSyncApprovesNoNewPassword(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		w.syncGenerated(kind, false, "", onChange)
		w.put(kind, "app", keys{"password": "restored"})
		w.awaitHold("app", "cannot be recovered")
		w.forceSync("app")
		w.restart()
		w.settle(kind)
		require.Equal(w, "restored", w.keys(kind)["password"])
		w.annotate("app", v1.AnnotationConfirm)
		w.awaitSync("app")
		assert.NotEqual(w, "restored", w.keys(kind)["password"])
	})
}

func TestARepairDoesNotApplyAnEditThatDropsAGenerator(t *testing.T) {
	forEachKind(t, func(w *world, kind targetKind) {
		password := w.syncGenerated(kind, false, "", once)["password"]
		w.declare("app", kind, "", once)
		w.await("app", func(t *assert.CollectT, es *v1.ExternalSecret) {
			assert.Contains(t, es.Status.Conditions.Ready().Message, "not applied")
		})
		w.put(kind, "app", keys{"host": "edited"})
		w.awaitHold("app", "removes Password/db")
		assert.Equal(w, password, w.keys(kind)["password"])
	})
}

func TestAValueThatComesBackAsksForNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.syncGenerated(secret, true, "")
	for _, value := range []string{"one", "two"} {
		w.setAnnotation(v1.AnnotationRegenerate, value)
		w.awaitSync("app")
	}
	before := w.keys(secret)
	w.setAnnotation(v1.AnnotationRegenerate, "one")
	assert.Contains(t, w.awaitEvent("app", v1.EventNotRegenerated), "has had this value before")
	assert.Equal(t, before, w.keys(secret))

	w.setAnnotation(v1.AnnotationConfirm, "one")
	loseKeys := func() {
		w.store.set("app", `{"a": "1", "b": "1", "c": "1"}`)
		w.forceSync("app")
		w.awaitSync("app")
		w.store.set("app", `{}`)
		w.forceSync("app")
		w.awaitHold("app", "would lose")
	}
	loseKeys()
	w.setAnnotation(v1.AnnotationConfirm, "two")
	w.awaitSync("app")
	loseKeys()
	w.setAnnotation(v1.AnnotationConfirm, "one")
	w.restart()
	w.settle(secret)
	assert.Len(t, w.keys(secret), 4)
}

// spreadKept applies a ClusterExternalSecret whose ExternalSecrets keep a password.
func (w *world) spreadKept(name, metadata, fields string) {
	w.Helper()
	w.generator("Password", "db", "{}")
	w.apply(fmt.Sprintf(`{apiVersion: %s, kind: ClusterExternalSecret, metadata: {name: %s, %s},
		spec: {externalSecretSpec: {dataFrom: [%s], target: {name: app}}, %s}}`, secretsAPI, name, metadata, from("Password", "db", true), fields))
	w.Cleanup(func() {
		assert.NoError(w, client.IgnoreNotFound(cluster.Client.Delete(context.Background(), object(secretsAPI, "ClusterExternalSecret", name))))
	})
}

func (w *world) awaitParent(name, reason string) {
	w.Helper()
	w.eventually(func(t *assert.CollectT) {
		var parent v1.ClusterExternalSecret
		require.NoError(t, cluster.Client.Get(w.Context(), client.ObjectKey{Name: name}, &parent))
		assert.Equal(t, parent.Generation, parent.Status.ObservedGeneration)
		assert.Equal(t, reason, parent.Status.Conditions.Ready().Reason, parent.Status.Conditions.Ready().Message)
	})
}

func TestAMistypedSelectorLosesNoPassword(t *testing.T) {
	w := newWorld(t, clusterWide)
	confirmed := func(value string) string { return "annotations: {inlay.dev/confirm: " + value + "}" }
	w.spreadKept(w.namespace, confirmed("one"), "namespaces: ["+w.namespace+"]")
	child := w.awaitReady(w.namespace)
	for range 2 {
		w.spreadKept(w.namespace, confirmed("one"), "namespaces: [mistyped]")
		w.awaitParent(w.namespace, v1.ReasonHeld)
		w.spreadKept(w.namespace, confirmed("one"), "namespaces: ["+w.namespace+"]")
		w.awaitChildren(w.namespace, w.namespace)
		require.Equal(t, child.UID, w.awaitReady(w.namespace).UID)
	}
	w.spreadKept(w.namespace, confirmed("one"), "namespaces: [mistyped]")
	w.awaitParent(w.namespace, v1.ReasonHeld)
	w.spreadKept(w.namespace, confirmed("two"), "namespaces: [mistyped]")
	w.awaitChildren(w.namespace)
}

func TestARenamedClusterExternalSecretKeepsItsPasswords(t *testing.T) {
	for reason, child := range map[string]string{"with its ExternalSecrets": "", "alone": "externalSecretName: app, "} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t, clusterWide)
			old, fields := w.namespace+"-old", child+"namespaces: ["+w.namespace+"]"
			w.spreadKept(old, "", fields)
			w.eventually(func(t *assert.CollectT) { assert.NotEmpty(t, w.keys(secret)) })
			before := w.get(secret, "app")

			w.spreadKept(w.namespace, "annotations: {inlay.dev/replaces: "+old+"}", fields)
			w.awaitParent(w.namespace, v1.ReasonProvisioned)
			after := w.get(secret, "app")
			assert.Equal(t, before.GetUID(), after.GetUID())
			assert.Equal(t, secret.keysOf(before), secret.keysOf(after))
			owner := w.awaitReady(metav1.GetControllerOf(after).Name)
			assert.Equal(t, w.namespace, metav1.GetControllerOf(owner).Name, "deleting the old one collects nothing that is needed")
		})
	}
}
