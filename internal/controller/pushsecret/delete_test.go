package pushsecret_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	pushv1 "inlay.dev/inlay/api/externalsecrets/v1alpha1"
	"inlay.dev/inlay/internal/secrets/missing"
	"inlay.dev/inlay/pkg/providers/providertest"
)

const (
	selectsAll = "selector: {secret: {selector: {matchLabels: {push: all}}}}"
	selected   = "labels: {push: all}"
)

func TestWhatTheSpecDropsIsDeleted(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.declare("app", deletes, data(entry("user", "app", "u"), entry("password", "app", "p"), entry("", "whole", "")))
	assert.Equal(t, []string{pushv1.FinalizerPush}, w.awaitSynced("app").Finalizers)

	w.declare("app", deletes, data(entry("user", "app", "renamed"), entry("password", "app", "p")))
	assert.Len(t, w.awaitSynced("app").Status.SyncedPushSecrets["SecretStore/vault"], 2)
	assert.Equal(t, fields{"renamed": "admin", "p": planted}, w.stored("app"))
	assert.Equal(t, 2, w.version("app"), "a renamed property is one write")
	assert.Nil(t, w.stored("whole"))
	assert.Regexp(t, `Deleted \S+/app \(property u\) in SecretStore vault(?s:.*)Deleted \S+/whole in`, w.events("app"))

	w.declare("app", deletes)
	w.awaitSynced("app")
	assert.Equal(t, login, w.stored("app"), "what the new spec writes is not deleted")

	w.declare("app", data(entry("", "kept", "")))
	assert.Empty(t, w.awaitSynced("app").Finalizers)
	w.declare("app", deletes, data(entry("", "kept", "")))
	w.awaitSynced("app")
	w.remove("PushSecret", "app")
	w.awaitGone("PushSecret", "app")
	assert.Nil(t, w.stored("kept"))
	assert.Equal(t, login, w.stored("app"), "an entry that was dropped under None is forgotten")
}

func TestAMoveToAnotherStore(t *testing.T) {
	w := newWorld(t)
	mount := vaultServer.Mount(t, "kv-v2")
	w.vaultStore("same", providertest.NewFaults(t), "secret")
	w.vaultStore("other", providertest.NewFaults(t), mount)
	w.secret("source", login)
	for _, store := range []string{"vault", "same"} {
		w.declare("app", deletes, "secretStoreRefs: [{name: "+store+"}]")
		assert.Len(t, w.awaitSynced("app").Status.SyncedPushSecrets, 1)
		assert.Equal(t, 1, w.version("app"), "both stores lead to one secret, by two addresses")
	}
	w.declare("app", deletes, "secretStoreRefs: [{name: other}]")
	w.awaitSynced("app")
	assert.Nil(t, w.stored("app"))
	stored, _ := w.storedIn(mount, "app")
	assert.Equal(t, login, stored)
}

func TestAStoreThatPointsElsewhereDeletesNoNamesake(t *testing.T) {
	w := newWorld(t)
	mount := vaultServer.Mount(t, "kv-v2")
	vaultServer.Write(t, mount+"/data/"+w.folder+"app", map[string]any{"data": fields{"user": "namesake"}})
	w.secret("source", login)
	w.declare("app", deletes)
	w.declare("follows", deletes, data(entry("", "follows", "")))
	w.awaitSynced("app")
	w.awaitSynced("follows")
	w.vaultStore("vault", w.faults, mount)
	w.await("app", pushv1.ReasonErrored, "not managed by")
	w.awaitEvent("follows", "LeftInStore .* where the store pointed before")

	w.remove("PushSecret", "app")
	w.await("app", pushv1.ReasonErrored, "Failed to Delete Secrets from Provider", "now points elsewhere", v1.AnnotationConfirm)
	w.annotate("PushSecret", "app", v1.AnnotationConfirm, "")
	w.awaitGone("PushSecret", "app")
	namesake, _ := w.storedIn(mount, "app")
	assert.Equal(t, fields{"user": "namesake"}, namesake)
	assert.Equal(t, login, w.stored("app"))
}

func TestADeletionThatWaitsForACredentialSaysSo(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.declare("app", deletes)
	w.declare("patient", deletes, data(entry("", "patient", "")))
	w.annotate("PushSecret", "app", v1.AnnotationConfirm, "from before")
	w.awaitSynced("app")
	w.awaitSynced("patient")
	token := w.find("Secret", "token")
	w.remove("Secret", "token")
	// The removal and an edit come by different watches.
	w.restart()
	for _, name := range []string{"app", "patient"} {
		w.remove("PushSecret", name)
		w.await(name, pushv1.ReasonErrored, "token does not exist", "to leave it in the store and go on")
	}
	w.annotate("PushSecret", "app", v1.AnnotationConfirm, "")
	w.awaitGone("PushSecret", "app")
	assert.Equal(t, login, w.stored("app"))

	token.SetResourceVersion("")
	require.NoError(t, cluster.Client.Create(t.Context(), token))
	w.awaitGone("PushSecret", "patient")
	assert.Nil(t, w.stored("patient"))
}

func TestAStoreStaysWhileAPushSecretNeedsIt(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.apply("SecretStore", "free", "metadata: {finalizers: ["+pushv1.FinalizerStore+"]}, spec: {provider: {fake: {data: []}}}")
	w.declare("app", deletes, "secretStoreRefs: [{labelSelector: {matchLabels: {store: vault}}}]")
	w.awaitSynced("app")
	w.Eventually(func(t *assert.CollectT) {
		assert.Equal(t, []string{pushv1.FinalizerStore}, w.find("SecretStore", "vault").GetFinalizers())
		assert.Empty(t, w.find("SecretStore", "free").GetFinalizers())
	})
	w.remove("SecretStore", "vault")
	w.await("app", pushv1.ReasonErrored, "vault is being deleted")
	assert.Equal(t, login, w.stored("app"))
	w.remove("PushSecret", "app")
	w.awaitGone("SecretStore", "vault")
	assert.Nil(t, w.stored("app"))
}

func TestWhatInlayDidNotWriteIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	w.secret("source", login)
	w.put("theirs", fields{"user": "other"}, false)
	w.put("marked", fields{"user": "other"}, true)
	w.declare("app", deletes, ifAbsent, data(entry("", "theirs", ""), entry("", "marked", ""), entry("", "ours", "")))
	w.await("app", pushv1.ReasonSynced, "Existing secrets in providers unchanged")
	w.declare("orphaned", deletes)
	w.awaitSynced("orphaned")
	w.remove("PushSecret", "app")
	w.remove("PushSecret", "orphaned", client.PropagationPolicy(metav1.DeletePropagationOrphan))
	w.awaitGone("PushSecret", "app")
	w.Eventually(func(t *assert.CollectT) {
		assert.NotContains(t, w.find("PushSecret", "orphaned").GetFinalizers(), pushv1.FinalizerPush)
	})
	assert.Equal(t, []fields{{"user": "other"}, {"user": "other"}, nil, login}, []fields{w.stored("theirs"), w.stored("marked"), w.stored("ours"), w.stored("app")})
}

func TestARenamedPushSecretKeepsItsSecret(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Grace = time.Minute })
	w.secret("source", login)
	w.declare("old", deletes)
	w.awaitSynced("old")
	w.Stop(t)
	writes := w.writes()
	w.remove("PushSecret", "old")
	w.declare("new", deletes)
	w.start()
	w.awaitGone("PushSecret", "old")
	w.awaitSynced("new")
	assert.Equal(t, writes, w.writes())
	w.remove("PushSecret", "new")
	w.awaitStored("app", nil)
}

func TestASourceThatGoesAndComesBack(t *testing.T) {
	w := newWorld(t, func(w *world) { w.options.Grace = time.Hour })
	w.secret("source", login)
	w.declare("app", deletes)
	w.awaitSynced("app")
	w.remove("Secret", "source")
	w.await("app", pushv1.ReasonErrored, "about to be deleted")
	w.secret("source", login)
	w.awaitSynced("app")

	w.options.Grace = grace
	w.restart()
	w.declare("app", deletes, "selector: {secret: {name: typo}}")
	w.await("app", pushv1.ReasonErrored, "typo does not exist")
	w.declare("app", deletes)
	w.awaitSynced("app")
	assert.Equal(t, 2, w.writes(), "a Secret that is replaced, and a mistyped name, delete nothing")

	w.remove("Secret", "source")
	assert.Empty(t, w.await("app", pushv1.ReasonSourceDeleted, "provider secrets cleaned up").Status.SyncedPushSecrets)
	assert.Nil(t, w.stored("app"))
	w.secret("source", login)
	w.awaitStored("app", login)
}

func TestEachSelectedSecretHasItsOwnEntries(t *testing.T) {
	w := newWorld(t)
	w.secret("one", fields{"one": `{"n": "1"}`}, selected)
	w.secret("two", fields{"two": `{"n": "2"}`}, selected)
	spec := `dataTo: [{storeRef: {name: vault}, rewrite: [{regexp: {source: ^, target: ~/}}]}]`
	w.declare("app", deletes, selectsAll, spec)
	w.awaitSynced("app")
	w.touch("app")
	assert.Equal(t, []int{1, 1}, []int{w.version("one"), w.version("two")})

	w.declare("app", deletes, "selector: {secret: {selector: {matchLabels: {push: typo}}}}", spec)
	w.await("app", pushv1.ReasonSynced, "no Secret matches")
	w.awaitEvent("app", "Warning .*no Secret matches")
	w.declare("app", deletes, selectsAll, spec)
	w.await("app", pushv1.ReasonSynced, "successfully")
	assert.Equal(t, 4, w.writes())

	w.remove("Secret", "one")
	w.awaitStored("one", nil)
	assert.Equal(t, 1, w.version("two"))
	w.remove("Secret", "two")
	w.awaitStored("two", nil)
}

func TestManyMissingSourcesAreHeld(t *testing.T) {
	w := newWorld(t)
	name := func(i int) string { return fmt.Sprint("s", i) }
	for i := range missing.Limit + 2 {
		w.secret(name(i), login)
		w.declare(name(i), deletes, "selector: {secret: {name: "+name(i)+"}}", data(entry("", "{{ .name }}", "")))
	}
	for i := range missing.Limit + 2 {
		w.awaitSynced(name(i))
	}
	for i := range missing.Limit {
		w.remove("Secret", name(i))
	}
	for i := range missing.Limit {
		w.await(name(i), pushv1.ReasonSourceDeleted)
	}
	w.restart()
	confirmed, mended := name(missing.Limit), name(missing.Limit+1)
	for _, held := range []string{confirmed, mended} {
		w.remove("Secret", held)
		w.await(held, v1.ReasonHeld, "more than 10 sources", v1.AnnotationConfirm)
	}
	w.restart()
	w.annotate("PushSecret", confirmed, "force-sync", "")
	w.Eventually(func(t *assert.CollectT) { assert.InDelta(t, 2, w.Metric(t, "inlay_pushsecret_held"), 0) })
	assert.Equal(t, login, w.stored(confirmed))

	w.annotate("PushSecret", confirmed, v1.AnnotationConfirm, "")
	w.await(confirmed, pushv1.ReasonSourceDeleted)
	assert.Nil(t, w.stored(confirmed))
	w.secret(mended, login)
	assert.Nil(t, w.awaitSynced(mended).Status.Hold)
	assert.Equal(t, 1, w.version(mended))
}
